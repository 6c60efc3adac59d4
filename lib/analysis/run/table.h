// A table that a service has written with format/table.h, merged over the run.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/figures.h"
#include "format/records.h"

namespace flip::analysis {

struct Table {
  struct Column {
    std::string name;
    format::Unit unit{};
    format::Merge merge{};
    format::Label label{};

    auto operator<=>(const Column&) const = default;
  };

  // Only the table's keys are set. A process without a rank has rows without one.
  struct Key {
    std::optional<uint32_t> rank;
    FunctionId function = kRootFunction;
    std::vector<FunctionId> path;  // Outermost first.

    auto operator<=>(const Key&) const = default;
  };

  struct Row {
    Key key;
    std::vector<uint64_t> values;  // By column.

    auto operator<=>(const Row&) const = default;
  };

  std::string name;
  std::string title;
  uint32_t keys = 0;
  std::vector<Column> columns{};
  std::vector<Row> rows{};  // In order of falling first value.

  [[nodiscard]] bool Has(format::TableKey key) const { return (keys & key) != 0; }
  auto operator<=>(const Table&) const = default;
};

}  // namespace flip::analysis
