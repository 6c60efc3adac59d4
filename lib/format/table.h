// How a service puts figures of its own into a profile. FLIP merges such a table over processes and reports
// it, with no code that knows it: in CSV with `flip report --table NAME`, and in the other formats unasked.
// Nothing here uses the heap or libc, so a snapshot may.
//
//   constexpr std::array<Column, 2> kColumns = {{{"faults", Unit::kCount, Merge::kSum, Label::kSampled},
//                                                {"longest_s", Unit::kNanoseconds, Merge::kMax}}};
//   TableWriter table(sink, "faults", "Page faults", kByFunction | kByRank, kColumns);
//   table.AddRow({.function = function}, {faults, longest_ns});
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "format/record_sink.h"

namespace flip::format {

// The names of tables and columns are made of a-z, 0-9 and _.
struct Column {
  std::string_view name;  // As JSON and CSV spell it. They give times in seconds, so end those in _s.
  Unit unit = Unit::kCount;
  Merge merge = Merge::kSum;
  Label label = Label::kMeasured;
};

// Only the table's keys are read, and the rank is that of the process. A function has a name in reports if it
// has one in the file, as all have that were counted or sampled.
struct RowKey {
  FunctionKey function = FunctionKey::kUnknownCode;
  std::span<const FunctionKey> path{};  // Outermost first.
};

// Write one table at a time: rows belong to the table that was begun last.
template <size_t kColumns>
class TableWriter {
 public:
  static_assert(kColumns > 0 && kColumns <= kMaxColumns);

  // `keys` is a set of TableKey. Without any, all rows of the run merge into one.
  TableWriter(RecordSink& sink, std::string_view name, std::string_view title, uint32_t keys,
              const std::array<Column, kColumns>& columns)
      : sink_(sink) {
    sink.Add(TableRecord{keys, 0}, {name, title});
    for (const Column& column : columns)
      sink.Add(ColumnRecord{column.unit, column.merge, column.label, 0}, {column.name});
  }

  // A key may repeat, such as once for each thread.
  void AddRow(const RowKey& key, const std::array<uint64_t, kColumns>& values) {
    sink_.Add(RowRecord{key.function}, {AsString<uint64_t>(values), AsString(key.path)});
  }

 private:
  template <typename Item>
  static std::string_view AsString(std::span<const Item> items) {
    return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
  }

  RecordSink& sink_;
};

}  // namespace flip::format
