#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <ostream>
#include <span>

#include "base/text.h"
#include "report/diff/diff_report.h"
#include "report/text/grid.h"
#include "report/text/marked_figures.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using analysis::FunctionChange;
using analysis::TimeChange;
using analysis::Verdict;

std::string SignedPercent(double fraction) {
  if (fraction >= 9) return absl::StrFormat("×%.0f", 1 + fraction);
  return absl::StrFormat("%+.*f%%", std::abs(fraction) < 1 ? 1 : 0, 100 * fraction);
}

std::string CallsChangeCell(const analysis::CallsChange& calls) {
  if (calls.verdict == Verdict::kUnknown) return "";
  if (calls.verdict == Verdict::kSame) return "=";
  const std::optional<double> change = calls.Change();
  // A few calls among millions would read as +0.0%.
  const std::string cell = change && std::abs(*change) >= 0.001
                               ? SignedPercent(*change)
                               : absl::StrFormat("%+.0f", static_cast<double>(calls.after.count) -
                                                              static_cast<double>(calls.before.count));
  return calls.verdict == Verdict::kNoise ? "(" + cell + ")" : cell;
}

std::string TimeChangeCell(const TimeChange& time) {
  const std::optional<double> change = time.Change();
  if (time.verdict == Verdict::kSame) return time.after_ns > 0 ? "=" : "";
  if (time.verdict != Verdict::kNoise)
    return change ? SignedPercent(*change) : "+" + FormatDuration(time.after_ns);
  return change && time.Noise() < 1 ? "(" + SignedPercent(*change) + ")" : "";
}

std::string NoiseCell(const TimeChange& time) {
  if (time.after_ns == 0 && time.before_ns == 0) return "";
  const std::optional<double> noise = time.Noise();
  return noise && *noise < 1 ? absl::StrFormat("±%.0f%%", std::ceil(100 * *noise))
                             : "±" + FormatDuration(time.noise_ns);
}

std::string Tag(const FunctionChange& function) {
  if (function.ran_before == function.ran_after || function.calls.verdict == Verdict::kUnknown) return "";
  return function.ran_after ? "(new)" : "(gone)";
}

void WriteSection(const std::string& title, std::span<const FunctionChange> functions, size_t rows,
                  size_t columns, std::ostream& out) {
  if (functions.empty()) return;
  Grid grid({"calls", "change", "self ", "change", "noise"}, "function");
  for (const FunctionChange& function : functions.first(std::min(rows, functions.size()))) {
    const bool is_text = function.role && function.role != format::Role::kMpi;
    grid.Add({MarkedCalls(function.calls.after), CallsChangeCell(function.calls),
              function.ran_after ? MarkedTime(function.self.after_ns, function.self.basis) : "",
              TimeChangeCell(function.self), NoiseCell(function.self)},
             is_text ? ShortName::OfText(function.name) : ShortName(function.name), Tag(function));
  }
  out << '\n' << title << '\n';
  grid.Write(columns, out);
  if (functions.size() > rows)
    out << " … and " << FormatCount(functions.size() - rows) << " more; -n 0 shows all\n";
}

}  // namespace

std::string DescribeMachine(const analysis::Diff& diff) {
  if (!diff.machine_factor) {
    return "Too few functions show the machine's speed, so only large changes of time stand out.";
  }
  return absl::StrFormat(
      "The same work took an estimated %.2f times as long; changes of time are net of that.",
      *diff.machine_factor);
}

std::string DescribeGate(const DiffedRuns& runs) {
  if (!runs.fail_above) return "";
  const std::string limit = absl::StrCat(100 * *runs.fail_above, "%");
  const auto failures = std::ranges::count_if(runs.diff.functions, &FunctionChange::fails);
  if (failures == 0) return absl::StrCat("Passed: no regression above ", limit, ".");
  const FunctionChange& worst = runs.diff.functions.front();
  std::vector<std::string> reasons;
  if (worst.calls_fail) reasons.push_back("calls " + CallsChangeCell(worst.calls));
  if (worst.time_fails) reasons.push_back("self time " + TimeChangeCell(worst.self));
  constexpr size_t kNameWidth = 60;
  return absl::StrCat("Failed: ", Counted(failures, "function", "functions"), " grew by more than ", limit,
                      failures > 1 ? ", above all " : ": ", ShortName(worst.name).Fit(kNameWidth), " (",
                      absl::StrJoin(reasons, ", "), ").");
}

void WriteDiffText(const DiffedRuns& runs, std::optional<size_t> rows, size_t columns, std::ostream& out) {
  const analysis::Diff& diff = runs.diff;
  const TimeChange& all = diff.paths.front().total;
  out << "From " << Printable(runs.before) << " (" << FormatDuration(all.before_ns) << ") to "
      << Printable(runs.after) << " (" << FormatDuration(all.after_ns) << ")\n"
      << Wrap(DescribeMachine(diff), columns);
  for (const std::string& note : diff.notes) out << Wrap(note, columns);

  const auto passing = std::ranges::find_if_not(diff.functions, &FunctionChange::fails);
  const auto unchanged =
      std::find_if_not(passing, diff.functions.end(), std::mem_fn(&FunctionChange::changed));
  WriteSection("Regressions", {diff.functions.begin(), passing}, SIZE_MAX, columns, out);
  WriteSection("Changes", {passing, unchanged}, rows.value_or(SIZE_MAX), columns, out);
  if (unchanged == diff.functions.begin()) out << "\nNothing has changed beyond noise.\n";
  WriteSection("Within noise", {unchanged, diff.functions.end()}, rows.value_or(SIZE_MAX), columns, out);
  out << '\n'
      << Wrap(
             "Figures are of the second run. A change in parentheses is noise. Unmarked times are measured, "
             "~ sampled, + mixed.",
             columns);
  if (runs.fail_above) out << '\n' << Wrap(DescribeGate(runs), columns);
}

}  // namespace flip::report
