#include "report/text/grid.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <ostream>
#include <utility>

#include "report/text/terminal.h"

namespace flip::report {
namespace {

constexpr size_t kLeastNameWidth = 12;

}  // namespace

Grid::Grid(std::vector<std::string> headings, const std::string& name_heading) {
  Add(std::move(headings), ShortName::OfText(name_heading));
}

void Grid::Add(std::vector<std::string> figures, ShortName name, std::string tag, size_t indent) {
  rows_.push_back({std::move(figures), std::move(name), std::move(tag), indent});
}

void Grid::Write(size_t columns, std::ostream& out) const {
  std::vector<size_t> widths(rows_.front().figures.size());
  for (const Row& row : rows_) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], Width(row.figures[i]));
  }
  for (const Row& row : rows_) {
    std::string line = " ";
    for (size_t i = 0; i < widths.size(); ++i) {
      line.append(widths[i] - Width(row.figures[i]), ' ').append(row.figures[i]).append("  ");
    }
    line.append(row.indent, ' ');
    const std::string tag = row.tag.empty() ? "" : " " + row.tag;
    const size_t taken = Width(line) + Width(tag);
    line += row.name.Fit(std::max(columns, taken + kLeastNameWidth) - taken) + tag;
    absl::StripTrailingAsciiWhitespace(&line);
    out << line << '\n';
  }
}

}  // namespace flip::report
