// The tables that services have written.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include <array>

#include "report/fields.h"
#include "report/text/page.h"
#include "report/text/terminal.h"

namespace flip::report {

void WriteServiceTable(const TextPage& page, const analysis::Table& table) {
  constexpr std::array kFormats = {FormatCount, FormatBytes, FormatDuration};  // By unit.
  std::vector<std::string> headings;
  if (table.Has(format::kByRank)) headings.emplace_back("rank");
  for (const analysis::Table::Column& column : table.columns) {
    headings.emplace_back(absl::StripSuffix(column.name, "_s"));
    if (column.label != format::Label::kMeasured)
      absl::StrAppend(&headings.back(), " (", LabelName(column.label), ")");
  }
  const bool has_paths = table.Has(format::kByPath);
  Grid grid(headings, has_paths ? "path" : table.Has(format::kByFunction) ? "function" : "");
  const auto rows = TableRows(page.profile, page.view, table);
  for (const analysis::Table::Row* row : std::span(rows).first(page.Shown(rows.size()))) {
    std::vector<std::string> cells;
    if (table.Has(format::kByRank)) cells.push_back(row->key.rank ? absl::StrCat(*row->key.rank) : "-");
    for (size_t i = 0; i < table.columns.size(); ++i)
      cells.push_back(kFormats.at(static_cast<size_t>(table.columns[i].unit))(row->values[i]));
    std::vector<analysis::FunctionId> path = row->key.path;
    if (table.Has(format::kByFunction)) path.push_back(row->key.function);
    grid.Add(cells, path.size() == 1
                        ? ShortName::Of(page.profile.functions[path.front()])
                        : ShortName::OfText(absl::StrJoin(page.profile.NamesOf(path), kPathSeparator)));
  }
  page.Section(table.title, grid, rows.size());
}

}  // namespace flip::report
