// Merges the tables of services, each as its columns say.

#include <map>
#include <utility>
#include <vector>

#include "analysis/run/aggregates/aggregate.h"

namespace flip::analysis {
namespace {

void MergeValue(format::Merge merge, uint64_t value, uint64_t& merged) {
  switch (merge) {
    case format::Merge::kSum:
      return AddSaturating(merged, value);
    case format::Merge::kMin:
      merged = std::min(merged, value);
      return;
    case format::Merge::kMax:
      merged = std::max(merged, value);
      return;
  }
}

Table::Key KeyOf(const Table& table, const format::TableRow& row, const MappedProcess& process) {
  Table::Key key;
  if (table.Has(format::kByRank)) key.rank = process.rank;
  if (table.Has(format::kByFunction)) key.function = process.functions[row.record.function].id;
  if (table.Has(format::kByPath)) key.path = process.ShownPath(row.path);
  return key;
}

class Tables final : public Aggregate {
 public:
  using Aggregate::Aggregate;

  void AddProcess(const MappedProcess& process) override {
    for (const format::Table& written : process.file.tables) {
      Table table{.name = written.name, .title = written.title, .keys = written.record.keys};
      for (const auto& [record, name] : written.columns)
        table.columns.push_back({name, record.unit, record.merge, record.label});
      Rows& rows = tables_[table];
      for (const format::TableRow& row : written.rows) {
        const auto [entry, is_new] = rows.try_emplace(KeyOf(table, row, process), row.values);
        for (size_t i = 0; i < row.values.size() && !is_new; ++i)
          MergeValue(table.columns[i].merge, row.values[i], entry->second[i]);
      }
    }
  }

  void Finish(std::span<const FunctionId> new_ids) override {
    for (auto& [description, rows] : tables_) {
      Table& table = profile_.tables.emplace_back(description);
      for (auto& [old_key, values] : rows) {
        Table::Key& key = table.rows.emplace_back(Table::Row{old_key, std::move(values)}).key;
        key.function = new_ids[key.function];
        for (FunctionId& frame : key.path) frame = new_ids[frame];
      }
      std::ranges::sort(table.rows, [](const Table::Row& a, const Table::Row& b) {
        return std::tie(b.values.front(), a.key) < std::tie(a.values.front(), b.key);
      });
    }
  }

 private:
  using Rows = std::map<Table::Key, std::vector<uint64_t>>;

  std::map<Table, Rows> tables_;  // By their descriptions.
};

}  // namespace

std::unique_ptr<Aggregate> MakeTables(Totals& totals) { return std::make_unique<Tables>(totals); }

}  // namespace flip::analysis
