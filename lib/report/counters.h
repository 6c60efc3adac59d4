// `flip report --counters`. docs/counters.md lists the fields.
#pragma once

#include <array>
#include <iosfwd>
#include <optional>
#include <vector>

#include "report/text/text.h"
#include "report/view.h"

namespace flip::report {

void WriteCountersText(const analysis::Profile& profile, const View& view, const TextLayout& layout,
                       std::ostream& out);
void WriteCountersJson(const analysis::Profile& profile, const View& view, std::ostream& out);
void WriteCountersCsv(const analysis::Profile& profile, const View& view, std::ostream& out);

// What the formats share.

struct UsageRow {
  const char* key;
  const char* label;
  const char* unit;
  double value;
};

inline std::vector<UsageRow> UsageRows(const format::UsageRecord& usage, uint64_t wall_ns) {
  const auto real = [](uint64_t value) { return static_cast<double>(value); };
  std::vector<UsageRow> rows = {
      {"wall_s", "Wall time", "s", real(wall_ns) / 1e9},
      {"user_s", "User time", "s", real(usage.user_ns) / 1e9},
      {"system_s", "System time", "s", real(usage.system_ns) / 1e9},
      {"max_resident_bytes", "Largest resident set", "bytes", real(usage.max_resident_bytes)},
      {"minor_faults", "Page faults without I/O", "", real(usage.minor_faults)},
      {"major_faults", "Page faults with I/O", "", real(usage.major_faults)},
      {"block_reads", "Blocks read", "", real(usage.block_reads)},
      {"block_writes", "Blocks written", "", real(usage.block_writes)},
      {"voluntary_switches", "Voluntary context switches", "", real(usage.voluntary_switches)},
      {"involuntary_switches", "Involuntary context switches", "", real(usage.involuntary_switches)},
  };
  if (wall_ns > 0) {
    rows.push_back({"utilization_percent", "Utilization (user time over wall time)", "%",
                    100 * real(usage.user_ns) / real(wall_ns)});
  }
  return rows;
}

inline bool IsUsersRegion(const analysis::Function& function) {
  return function.role == format::Role::kRegion || function.role == format::Role::kPhase;
}

// An older profile knows nothing of functions without sleds.
inline bool HasCounts(const analysis::Profile& profile, analysis::FunctionId id) {
  return profile.functions[id].tier ||
         profile.metrics.functions[id].basis() != analysis::MetricBasis::kUnavailable;
}

inline std::optional<uint64_t> KnownCalls(const analysis::Figures& figures) {
  return figures.calls.kind != analysis::Calls::Kind::kUnknown ? std::optional(figures.calls.count)
                                                               : std::nullopt;
}

// Empty unless the view asks for the tree, and the run has metrics.
inline std::vector<analysis::NodeIndex> CountedPaths(const analysis::Profile& profile, const View& view) {
  return view.tree && !profile.metrics.nodes.empty() ? TreeRows(profile, view)
                                                     : std::vector<analysis::NodeIndex>();
}

inline const char* MetricBasisName(analysis::MetricBasis basis) {
  constexpr std::array kNames = {"measured", "estimated", "partial", "unavailable"};
  return kNames.at(static_cast<size_t>(basis));
}

}  // namespace flip::report
