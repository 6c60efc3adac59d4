#include "report/text/table.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>
#include <string_view>

#include "analysis/run/names/lookup.h"
#include "base/names/demangle.h"
#include "base/text.h"
#include "report/fields.h"
#include "report/prefetch.h"
#include "report/text/marked_figures.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using analysis::Basis;
using analysis::Calls;

enum Mark : uint8_t {
  kMeasured,
  kSampled,
  kMixed,
  kError,
  kOffCore,
  kUnseen,
  kNearZero,
  kAtLeast,
  kAtMost,
  kIncomplete,
  kUnknown,
  kRecursive,
  kFolded
};

constexpr std::array kExplanations = {
    "unmarked times are measured",
    "~ sampled",
    "+ mixed: part measured, part sampled",
    "± the error of sampling, 19 times in 20",
    "blocked and ready are parts of self",
    "unseen: below the resolution of sampling",
    "≈0 below the resolution of timing",
    "≥ at least",
    "≤ all, unless an unseen caller made some",
    "≥ before a total: callees may stand beside it, as after a tail call",
    "- calls not known",
    "↺ all deeper recursive calls",
    "= includes aliases, which --format json lists",
};

constexpr size_t kShareWidth = 6;
constexpr size_t kTimeWidth = 8;
constexpr size_t kLeastFunctionWidth = 16;
constexpr size_t kUsualFunctionWidth = 33;

void AppendRightAligned(std::string& line, std::string_view cell, size_t width) {
  line.append(width - std::min(width, Width(cell)), ' ').append(cell);
}

}  // namespace

std::string ShareCell(uint64_t ns, uint64_t total_ns) {
  if (ns == 0) return "";
  const int64_t permille = std::llround(1000 * static_cast<double>(ns) / static_cast<double>(total_ns));
  return permille == 0 ? "<0.1%" : absl::StrCat(permille / 10, ".", permille % 10, "%");
}

std::string RoleTag(const analysis::Function& function) {
  if (!function.role) return "";
  return function.role == format::Role::kMpi ? "(MPI)" : absl::StrCat("(", RoleName(*function.role), ")");
}

std::array<std::string, ShortName::kSteps> ShortName::StepsOf(const std::string& name) {
  std::array<std::string, kSteps> steps;
  steps[0] = PlainSpelling(name);
  steps[1] = analysis::ElideBrackets(steps[0], '<', '>', "<…>");
  steps[2] = analysis::ElideBrackets(steps[1], '(', ')', "(…)");
  steps[3] = analysis::BareName(steps[2]);
  if (steps[3].empty()) steps[2] = steps[3] = steps[0];  // Such as "(unknown code)".
  return steps;
}

ShortName::ShortName(const std::string& name) : ShortName(StepsOf(name)) {}

ShortName ShortName::OfText(const std::string& text) {
  std::array<std::string, kSteps> steps;
  steps.fill(Printable(text));
  return ShortName(steps);
}

ShortName ShortName::Of(const analysis::Function& function) {
  return function.is_region() ? OfText(function.name) : ShortName(function.name);
}

ShortName::ShortName(const std::array<std::string, kSteps>& steps) {
  for (size_t step = 0; step < kSteps; ++step) {
    spellings_ += steps[step];
    offsets_[step + 1] = spellings_.size();
    widths_[step] = Width(steps[step]);
  }
}

std::string ShortName::Fit(size_t width) const {
  size_t step = 0;
  while (step + 1 < kSteps && widths_[step] > width) ++step;
  const auto spelling =
      std::string_view(spellings_).substr(offsets_[step], offsets_[step + 1] - offsets_[step]);
  return widths_[step] <= width ? std::string(spelling) : AbbreviateName(spelling, width);
}

TextTable::TextTable(const analysis::Profile& profile, analysis::Sources& sources, size_t columns)
    : profile_(profile), sources_(sources), columns_(columns), labels_(profile.functions.size()) {}

const TextTable::Label& TextTable::LabelOf(analysis::FunctionId id) {
  std::optional<Label>& label = labels_[id];
  if (label) return *label;
  const analysis::Function& function = profile_.functions[id];
  if (function.role) return label.emplace(Label{ShortName::Of(function), RoleTag(function), false});
  std::string source;
  // For a function without sleds the library tells more than the file, and its debug file can be large.
  if (const auto location = function.tier ? sources_.Locate(function) : std::nullopt) {
    source = location->file.substr(location->file.rfind('/') + 1);
    if (location->line != 0) absl::StrAppend(&source, ":", location->line);
  } else if (function.module && !function.symbol.empty()) {
    source = profile_.modules[*function.module].name;
  }
  // A constructor's two symbols spell one name, and a library's aliases are its own affair.
  const bool folded = function.tier && std::ranges::any_of(function.aliases, [&](const std::string& alias) {
                        return Demangle(alias) != function.name;
                      });
  return label.emplace(Label{ShortName(function.name), Printable(source), folded});
}

std::string TextTable::TimeCell(uint64_t ns, Basis basis) {
  if (basis == Basis::kUnavailable) return MarkedTime(ns, basis);
  const Mark mark = basis == Basis::kMeasured ? kMeasured : basis == Basis::kSampled ? kSampled : kMixed;
  const Mark mark_of_zero = basis == Basis::kMeasured ? kNearZero : kUnseen;
  used_marks_ |= 1U << (ns == 0 ? mark_of_zero : mark);
  return MarkedTime(ns, basis);
}

std::string TextTable::TotalCell(const analysis::Figures& figures) {
  if (!figures.total_is_bound()) return TimeCell(figures.total_ns, figures.time);
  used_marks_ |= 1U << kIncomplete;
  return "≥" + (figures.total_ns > 0 ? TimeCell(figures.total_ns, figures.time) : "0 ");
}

std::string TextTable::CallsCell(Calls calls) {
  if (calls.kind == Calls::Kind::kUnknown) used_marks_ |= 1U << kUnknown;
  if (calls.kind == Calls::Kind::kAtLeast) used_marks_ |= 1U << kAtLeast;
  if (calls.kind == Calls::Kind::kAtMost) used_marks_ |= 1U << kAtMost;
  return MarkedCalls(calls);
}

// The name on the left and the source on the right share the width, and the name has the first claim.
std::string TextTable::FunctionCell(const TextRow& row, size_t width) {
  std::string cell(std::min<size_t>(row.indent * indent_step_, width / 3), ' ');
  if (cell.size() < row.indent * indent_step_) absl::StrAppend(&cell, "[", row.indent, "] ");
  if (row.recursive) {
    used_marks_ |= 1U << kRecursive;
    cell += "↺ ";
  }
  const Label& label = LabelOf(row.function);
  if (label.folded) {
    used_marks_ |= 1U << kFolded;
    cell += "= ";
  }
  const size_t room = width - std::min(width, Width(cell));
  const size_t reserved = label.source.empty() ? 0 : std::min(Width(label.source) + 1, room * 2 / 5);
  cell += label.name.Fit(room - reserved);
  const size_t rest = width - std::min(width, Width(cell));
  if (!label.source.empty() && rest > 1) AppendRightAligned(cell, Abbreviate(label.source, rest - 1), rest);
  return cell;
}

size_t TextTable::WidthOf(std::span<const Column> columns) {
  size_t width = 2;  // Before the name.
  for (const Column& column : columns) width += column.width;
  return width;
}

// A table has the error of the time that it is ranked by. Those of the tree have no section for the time off
// the core, so they show it themselves.
std::vector<TextTable::Column> TextTable::ColumnsFor(std::span<const TextRow> rows, Share share) {
  using Row = const analysis::Figures&;
  using analysis::Figures;
  const bool of_self = share == Share::kOfSelf;
  const auto most = [&](auto figure) {
    uint64_t ns = 0;
    for (const TextRow& row : rows) ns = std::max(ns, std::invoke(figure, *row.figures));
    return ns;
  };
  const size_t time_width = std::max(kTimeWidth, FormatDuration(most(&Figures::total_ns)).size() + 2);
  const bool has_bounds =
      std::ranges::any_of(rows, [](const TextRow& row) { return row.figures->total_is_bound(); });
  size_t calls_width = Width(" calls");
  for (const TextRow& row : rows)
    calls_width = std::max(calls_width, Width(CallsCell(row.figures->calls)) + 1);

  std::vector<Column> columns = {
      {of_self ? "self%" : "total%", kShareWidth,
       [=, this](Row row) { return ShareCell(of_self ? row.self_ns : row.total_ns, profile_.total_ns()); }},
      {"self ", time_width, [this](Row row) { return TimeCell(row.self_ns, row.self_time); }},
      {"total ", time_width + (has_bounds ? 1 : 0), [this](Row row) { return TotalCell(row); }}};
  // The other columns give way to the names.
  const auto has_room = [&](size_t function_width) {
    return WidthOf(columns) + time_width + calls_width + function_width <= columns_;
  };
  const auto error = of_self ? &Figures::self_error_ns : &Figures::total_error_ns;
  if (most(error) > 0 && has_room(kLeastFunctionWidth)) {
    used_marks_ |= 1U << kError;
    columns.insert(columns.begin() + (of_self ? 2 : 3),
                   {"", time_width, [error](Row row) { return ErrorOfTime(row.*error); }});
  }
  const auto add_part = [&](const char* heading, auto part) {
    const auto known = [part](Row row) { return row.is_split ? std::invoke(part, row) : 0; };
    if (of_self || !IsWorthShowing(most(known), profile_) || !has_room(kUsualFunctionWidth)) return;
    used_marks_ |= 1U << kOffCore;
    columns.push_back({heading, time_width, [known](Row row) { return PartOfTime(known(row)); }});
  };
  add_part("blocked", &Figures::blocked_ns);
  add_part("ready", &Figures::ready_ns);
  columns.push_back({"calls", calls_width, [this](Row row) { return CallsCell(row.calls); }});
  return columns;
}

void TextTable::Write(std::span<const TextRow> rows, Share share, std::ostream& out) {
  const std::vector<Column> columns = ColumnsFor(rows, share);
  const size_t figures_width = WidthOf(columns);
  const size_t function_width = std::max(columns_, figures_width + kLeastFunctionWidth) - figures_width;
  size_t deepest = 0;
  for (const TextRow& row : rows) deepest = std::max<size_t>(deepest, row.indent);
  indent_step_ = 2 * deepest <= function_width / 3 ? 2 : 1;

  std::string line;
  for (const Column& column : columns) AppendRightAligned(line, column.heading, column.width);
  line += "  function";
  AppendRightAligned(line, "source", figures_width + function_width - line.size());
  out << line << '\n';
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i + 2 * kPrefetchRows < rows.size()) {
      const std::optional<Label>& later = labels_[rows[i + 2 * kPrefetchRows].function];
      PrefetchText({reinterpret_cast<const char*>(&later), sizeof later});
      PrefetchText(LabelOf(rows[i + kPrefetchRows].function).name.spellings());
    }
    line.clear();
    const bool is_in_outer_call = rows[i].recursive && rows[i].figures->total_ns == 0;
    for (const Column& column : columns) {
      const bool is_shown = !is_in_outer_call || &column == &columns.back();  // The last has the calls.
      AppendRightAligned(line, is_shown ? column.cell(*rows[i].figures) : "", column.width);
    }
    out << line.append("  ").append(FunctionCell(rows[i], function_width)).append("\n");
  }
}

std::string TextTable::Legend() const {
  std::string legend;
  size_t column = 0;
  for (size_t mark = 0; mark < kExplanations.size(); ++mark) {
    if ((used_marks_ >> mark & 1U) == 0) continue;
    const size_t width = Width(kExplanations[mark]);
    if (column > 0) {
      const bool fits = column + 3 + width <= columns_;
      legend += fits ? "   " : "\n";
      column = fits ? column + 3 : 0;
    }
    legend += kExplanations[mark];
    column += width;
  }
  return legend.empty() ? legend : legend + '\n';
}

}  // namespace flip::report
