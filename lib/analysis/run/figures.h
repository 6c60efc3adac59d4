// The figures that FLIP has for every function, node and edge, and the columns in which reports show them.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "format/state_records.h"

namespace flip::analysis {

using FunctionId = uint32_t;
using NodeIndex = uint32_t;

// Every profile has these three, which stand for no one function.
inline constexpr FunctionId kRootFunction = 0;
inline constexpr FunctionId kUnknownCallers = 1;
inline constexpr FunctionId kUnknownCode = 2;
inline constexpr FunctionId kFirstRealFunction = 3;

inline constexpr NodeIndex kRootNode = 0;

// A sum that sticks at the maximum gives the same result in any order.
constexpr void AddSaturating(uint64_t& sum, uint64_t term) {
  if (__builtin_add_overflow(sum, term, &sum)) sum = std::numeric_limits<uint64_t>::max();
}

// Where a time comes from.
enum class Basis : uint8_t { kMeasured, kSampled, kMixed, kUnavailable };
const char* BasisName(Basis basis);

struct Calls {
  enum class Kind : uint8_t { kUnknown, kAtLeast, kAtMost, kExact };

  uint64_t count = 0;
  Kind kind = Kind::kUnknown;

  // For the only node or caller at which a function was seen. Untimed calls may have come from another.
  [[nodiscard]] Calls IfNoneCameFromElsewhere(uint64_t timed_calls) const;

  bool operator==(const Calls&) const = default;
};

// An error allows for so many samples more than there are. Without them, a time of few samples or none would
// lie outside its error more than once in twenty.
inline constexpr double kUnseenSamples = 3;

const char* CauseName(format::Cause cause);

// The figures that simply add up, over threads as over nodes. Each number has a row in kFigureColumns.
struct Amounts {
  uint64_t timed_calls = 0;
  uint64_t samples = 0;         // Those that make up self_ns.
  uint64_t sampled_cpu_ns = 0;  // What they stand for. Later ones are rarer, and stand for more.
  uint64_t self_ns = 0;
  // The parts of self_ns, as far as threads were watched: on a core, waiting for one, and asleep in the
  // kernel.
  uint64_t running_ns = 0;
  uint64_t ready_ns = 0;
  std::array<uint64_t, format::kCauses> blocked_by_cause{};

  uint64_t& blocked_on(format::Cause cause) { return blocked_by_cause[static_cast<size_t>(cause)]; }
  [[nodiscard]] uint64_t blocked_on(format::Cause cause) const {
    return blocked_by_cause[static_cast<size_t>(cause)];
  }
  [[nodiscard]] uint64_t blocked_ns() const {
    return std::accumulate(blocked_by_cause.begin(), blocked_by_cause.end(), uint64_t{0});
  }
  // Those with a tenth of the blocked time or more, heaviest first.
  [[nodiscard]] std::vector<format::Cause> MainCauses() const;

  void Add(const Amounts& other);
  bool operator==(const Amounts&) const = default;
};

// What a function, a node of the tree or a caller's edge adds up to.
struct Figures : Amounts {
  Calls calls{};
  uint64_t total_ns = 0;  // Counts recursion once.
  Basis time = Basis::kSampled;
  Basis self_time = Basis::kSampled;
  bool is_split = false;  // Whether the parts of self_ns are known. They then add up to it.
  // Two standard deviations of sampling, and 0 for a measured time.
  uint64_t self_error_ns = 0;
  uint64_t total_error_ns = 0;
  // False if some of its callees may stand beside it, after a tail call or past a limit of the tree.
  std::optional<bool> total_is_complete{};

  [[nodiscard]] bool total_is_bound() const {
    return total_is_complete == false && time != Basis::kUnavailable;
  }
  bool operator==(const Figures&) const = default;
};

struct Duration {
  uint64_t ns = 0;
};

// One value of a table. Its type is its unit, by which each format spells it. The first is for an unknown
// value, and `const char*` for a word of FLIP's own, such as "sampled".
using Cell = std::variant<std::monostate, bool, uint64_t, int32_t, double, Duration, const char*, std::string,
                          std::vector<std::string>>;

inline Cell CellIf(bool known, Cell cell) { return known ? std::move(cell) : Cell(); }
inline Cell TimeCell(std::optional<uint64_t> ns) { return ns ? Duration{*ns} : Cell(); }
template <typename T>
Cell CellOf(const std::optional<T>& value) {
  return value ? Cell(*value) : Cell();
}

// The main causes, such as "file+lock".
std::string CauseNames(const Amounts& amounts);

struct FigureColumn {
  enum class Shown : uint8_t { kEverywhere, kForFunctions, kNowhere };

  std::string_view name;
  Shown shown;
  Cell (*value)(const Figures& figures);
  uint64_t Amounts::* amount =
      nullptr;  // What merging adds up. Null for a column that is derived afterwards.
};

// In the order of JSON and CSV. A label, such as `self_time` for `self_s`, differs from row to row, and so is
// a column too.
inline constexpr auto kFigureColumns = [] {
  using enum FigureColumn::Shown;
  using Row = const Figures&;
  return std::to_array<FigureColumn>({
      {"calls", kEverywhere,
       [](Row row) { return CellIf(row.calls.kind != Calls::Kind::kUnknown, row.calls.count); }},
      {"calls_exact", kEverywhere, [](Row row) { return Cell(row.calls.kind == Calls::Kind::kExact); }},
      {"self_s", kEverywhere,
       [](Row row) { return CellIf(row.time != Basis::kUnavailable, Duration{row.self_ns}); },
       &Amounts::self_ns},
      {"total_s", kEverywhere,
       [](Row row) { return CellIf(row.time != Basis::kUnavailable, Duration{row.total_ns}); }},
      {"time", kEverywhere, [](Row row) { return Cell(BasisName(row.time)); }},
      {"self_time", kEverywhere, [](Row row) { return Cell(BasisName(row.self_time)); }},
      {"self_error_s", kEverywhere,
       [](Row row) { return CellIf(row.time != Basis::kUnavailable, Duration{row.self_error_ns}); }},
      {"total_error_s", kEverywhere,
       [](Row row) { return CellIf(row.time != Basis::kUnavailable, Duration{row.total_error_ns}); }},
      {"total_complete", kEverywhere, [](Row row) { return CellOf(row.total_is_complete); }},
      {"running_s", kEverywhere, [](Row row) { return CellIf(row.is_split, Duration{row.running_ns}); },
       &Amounts::running_ns},
      {"blocked_s", kEverywhere, [](Row row) { return CellIf(row.is_split, Duration{row.blocked_ns()}); }},
      {"ready_s", kEverywhere, [](Row row) { return CellIf(row.is_split, Duration{row.ready_ns}); },
       &Amounts::ready_ns},
      {"blocked_on", kEverywhere,
       [](Row row) { return row.is_split && row.blocked_ns() > 0 ? Cell(CauseNames(row)) : Cell(); }},
      {"timed_calls", kForFunctions, [](Row row) { return Cell(row.timed_calls); }, &Amounts::timed_calls},
      {"samples", kForFunctions, [](Row row) { return Cell(row.samples); }, &Amounts::samples},
      {"sampled_cpu_s", kNowhere, nullptr, &Amounts::sampled_cpu_ns},
  });
}();

inline void Amounts::Add(const Amounts& other) {
#pragma GCC unroll 32  // So that the columns cost nothing, in a loop over all nodes of all ranks.
  for (const FigureColumn& column : kFigureColumns) {
    if (column.amount != nullptr) AddSaturating(this->*column.amount, other.*column.amount);
  }
  for (size_t i = 0; i < blocked_by_cause.size(); ++i)
    AddSaturating(blocked_by_cause[i], other.blocked_by_cause[i]);
}

}  // namespace flip::analysis
