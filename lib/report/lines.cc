#include "report/lines.h"

#include <algorithm>
#include <tuple>

#include "analysis/run/names/lookup.h"

namespace flip::report {
namespace {

bool SourceMatches(const analysis::SourceTime& row, const std::string& pattern) {
  analysis::Function function;
  function.name = row.function;
  function.symbol = row.location.file;
  return analysis::Matches(function, pattern);
}

Fields SourceFields(const analysis::SourceTime& row, bool knows_total) {
  using analysis::CellIf;
  using analysis::Duration;
  return {{"file", CellIf(!row.location.file.empty(), row.location.file)},
          {"function", row.function},
          {"self_s", Duration{row.self_ns}},
          {"self_error_s", CellIf(row.samples > 0, Duration{row.self_error_ns()})},
          {"total_s", CellIf(knows_total, Duration{row.total_ns})},
          {"samples", row.samples}};
}

}  // namespace

std::vector<const analysis::SourceTime*> SourceRows(const std::vector<analysis::SourceTime>& all,
                                                    const View& view) {
  std::vector<const analysis::SourceTime*> rows;
  for (const analysis::SourceTime& row : all) {
    if (view.match.empty() || SourceMatches(row, view.match)) rows.push_back(&row);
  }
  std::ranges::sort(rows, {}, [&](const analysis::SourceTime* row) {
    using Times = std::pair<uint64_t, uint64_t>;
    Times times(~row->self_ns, ~row->total_ns);
    if (view.sort == Sort::kTotal) std::swap(times.first, times.second);
    return std::tuple<Times, const std::string&, uint32_t, const std::string&>(
        view.sort == Sort::kName ? Times() : times, row->location.file, row->location.line, row->function);
  });
  return rows;
}

std::vector<std::string> NotesOnSources(const View& view, const analysis::Sources& sources) {
  std::vector<std::string> notes = sources.Notes();
  if (view.lines != nullptr) notes.insert(notes.end(), view.lines->notes.begin(), view.lines->notes.end());
  return notes;
}

// Calls from an unknown line belong to no row, so such a row has no total.
Fields LineFields(const analysis::SourceTime* line) {
  const uint32_t number = line->location.line;
  Fields fields = SourceFields(*line, number != 0);
  fields.insert(fields.begin() + 1, {"line", analysis::CellIf(number != 0, uint64_t{number})});
  return fields;
}

Fields InlinedFunctionFields(const analysis::SourceTime* function) { return SourceFields(*function, true); }

}  // namespace flip::report
