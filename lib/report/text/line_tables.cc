// flip report --lines

#include <absl/strings/str_cat.h>

#include <span>

#include "base/text.h"
#include "report/lines.h"
#include "report/text/page.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

std::string PlaceCell(const SourceLocation& location) {
  constexpr size_t kFileWidth = 24;
  const std::string file =
      Abbreviate(Printable(location.file.substr(location.file.rfind('/') + 1)), kFileWidth);
  return location.line != 0 ? absl::StrCat(file, ":", location.line) : file;
}

void WriteSourceTimes(TextPage& page, const std::string& title, const std::vector<analysis::SourceTime>& all,
                      bool are_lines) {
  const auto time = [&](uint64_t ns) {
    return ns > 0 ? page.table.TimeCell(ns, analysis::Basis::kSampled) : "";
  };
  const auto rows = SourceRows(all, page.view);
  Grid grid({"self%", "self ", "error", "total ", "source"}, "function");
  for (const analysis::SourceTime* row : std::span(rows).first(page.Shown(rows.size()))) {
    grid.Add({ShareCell(row->self_ns, page.profile.total_ns()), time(row->self_ns),
              row->samples > 0 ? "±" + FormatDuration(row->self_error_ns()) : "",
              !are_lines || row->location.line != 0 ? time(row->total_ns) : "", PlaceCell(row->location)},
             ShortName(row->function));
  }
  page.Section(title, grid, rows.size());
  if (are_lines && rows.empty() && !all.empty())
    page.Paragraph(absl::StrCat("Nothing here matches '", page.view.match, "'."));
}

}  // namespace

void WriteLines(TextPage& page, const analysis::Lines& lines) {
  WriteSourceTimes(page, "Lines", lines.lines, true);
  WriteSourceTimes(page, "Inlined functions", lines.inlined_functions, false);
}

}  // namespace flip::report
