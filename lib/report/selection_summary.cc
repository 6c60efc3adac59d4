#include "report/selection_summary.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <cmath>
#include <filesystem>
#include <ostream>
#include <set>

#include "base/text.h"
#include "report/json_text.h"
#include "report/terminal.h"
#include "report/text.h"

namespace flip::report {
namespace {

constexpr size_t kColumns = 80;

// Score-P 8.4 takes 35 to 60 ns to try one rule on one function.
constexpr double kRuleNs = 50;
constexpr double kNotableStartupNs = 1e9;
// With Clang's hooks, it takes this long to find that a call is filtered.
constexpr double kFilteredCallNs = 9;

std::string TargetText(const analysis::Budget& budget) {
  return budget.target ? FormatPercent(*budget.target) : "off";
}

std::string CoverageText(const analysis::Selection& selection) {
  return selection.coverage ? FormatPercent(*selection.coverage) : "unknown";
}

std::string DescribeUnselectable(const analysis::Unselectable& counts) {
  std::vector<std::string> parts;
  for (const auto& [count, reason] :
       {std::pair(counts.unnamed, "without a name (profile a binary that is not stripped)"),
        std::pair(counts.off, "filtered out, so their calls are unknown"),
        std::pair(counts.lower_bound, "whose calls are only a lower bound"),
        std::pair(counts.namesakes, "that share a name with one whose calls are unknown")}) {
    if (count > 0) parts.push_back(absl::StrCat(FormatCount(count), " ", reason));
  }
  return parts.empty() ? "" : "Some functions cannot be selected: " + absl::StrJoin(parts, "; ");
}

}  // namespace

std::string SelectionSummary::OneLine() const {
  return absl::StrCat("From flip select: target ", TargetText(budget), " at ", budget.call_ns,
                      " ns a call, predicted overhead ", FormatPercent(selection.predicted_overhead),
                      ", coverage ", CoverageText(selection));
}

std::vector<std::string> SelectionSummary::Warnings() const {
  std::vector<std::string> warnings;
  if (!profile.complete()) {
    warnings.push_back(DescribeIncomplete(profile) + ". The filter fits only the part that was recorded");
  }
  if (std::string text = DescribeUnselectable(selection.unselectable); !text.empty()) {
    warnings.push_back(std::move(text));
  }
  if (selection.functions.empty()) {
    warnings.push_back(
        absl::StrCat("The filter excludes every function: ",
                     !selection.coverage         ? "the run was too short to sample; profile a longer one"
                     : selection.candidates == 0 ? "none can be selected"
                                                 : "none with time fits the target; raise --target"));
  }
  if (const double filtering = kFilteredCallNs * static_cast<double>(selection.excluded_calls) /
                               static_cast<double>(profile.overhead.program_ns);
      budget.target && filtering > *budget.target) {
    warnings.push_back(absl::StrCat(
        "With Clang's hooks, the ", Counted(selection.excluded_calls, "call", "calls"),
        " that the filter excludes would add an estimated ", FormatPercent(filtering),
        " to the prediction; with GCC, `scorep --instrument-filter` removes them at compile time"));
  }
  double functions = 0;
  for (const analysis::Module& module : profile.modules)
    functions += static_cast<double>(module.sled_functions);
  if (const double startup_ns = kRuleNs * functions * static_cast<double>(rules);
      startup_ns >= kNotableStartupNs) {
    warnings.push_back(absl::StrCat("Score-P will take an estimated ", std::round(startup_ns / 1e9),
                                    " s to apply these rules at start-up, which the prediction leaves out; "
                                    "`scorep --instrument-filter` with GCC applies them at compile time"));
  }
  return warnings;
}

void SelectionSummary::WriteText(std::ostream& out) const {
  const auto paragraph = [&](const std::string& text) { out << Wrap(Printable(text), kColumns); };
  paragraph(absl::StrCat("Selected ", FormatCount(selection.functions.size()), " of ",
                         Counted(selection.candidates, "function", "functions"), ", with ",
                         Counted(selection.calls, "call", "calls")));
  paragraph(absl::StrCat("Predicted overhead: ", FormatPercent(selection.predicted_overhead), " (target ",
                         TargetText(budget), ") at ", budget.call_ns, " ns a call",
                         cost_is_default ? ", the default --cost-ns" : ""));
  paragraph(
      absl::StrCat("Coverage: ", CoverageText(selection), selection.coverage ? " of the self time" : ""));
  if (filter_path.empty()) {
    out << "\nNext: add -o FILE, and run the Score-P build with SCOREP_FILTERING_FILE=FILE\n";
    return;
  }
  // Job scripts often change directory before they start the program.
  out << "Wrote " << Printable(filter_path) << "\n\nNext, with the program built by Score-P:\n"
      << "  export SCOREP_FILTERING_FILE=" << ShellWord(std::filesystem::absolute(filter_path).string())
      << '\n';
}

void SelectionSummary::WriteJson(std::ostream& out) const {
  std::set<std::string> symbols;
  for (const analysis::FunctionId id : selection.functions) symbols.insert(profile.functions[id].symbol);
  out << R"({"predicted_overhead": )" << JsonNumberOrNull(selection.predicted_overhead)  //
      << R"(, "coverage": )" << JsonNumberOrNull(selection.coverage)                     //
      << R"(, "target": )" << JsonNumberOrNull(budget.target)                            //
      << R"(, "cost_ns": )" << JsonNumberOrNull(budget.call_ns)                          //
      << R"(, "calls": )" << selection.calls                                             //
      << R"(, "complete": )" << (profile.complete() ? "true" : "false")                  //
      << ",\n \"warnings\": " << JsonStrings(Warnings())                                 //
      << ",\n \"selected\": " << JsonStrings({symbols.begin(), symbols.end()}) << "}\n";
}

}  // namespace flip::report
