// The answers to `flip select --why`.

#include <absl/strings/str_cat.h>

#include "report/filters/selection_summary.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using selection::Explanation;
using selection::Standing;
using Reason = Explanation::Reason;

const char* DescribeStanding(Standing standing) {
  switch (standing) {
    case Standing::kUncounted:
      return "its calls, or a namesake's, were not all counted";
    case Standing::kLeftByJump:
      return "a longjmp may skip its exit, which would abort the tool; --keep takes that risk";
    case Standing::kUnnamed:
      return "it has no name";
    case Standing::kOnlyIfNamed:
      return "it is declared inline and was inlined everywhere, so its time is its callers'";
    case Standing::kAlwaysFiltered:
      return "the tool never records it";
    case Standing::kDeclaredInline:
      return "it is declared inline, so it has no hooks unless a compile-time filter names it";
    case Standing::kInSystemHeader:
      return "it comes from a system header, so it has no hooks";
    case Standing::kMadeByCompiler:
      return "the tool gives no hooks to such code";
    case Standing::kOff:
      return "the filter of FLIP's run excluded it, so its calls are unknown";
    case Standing::kCandidate:
      break;
  }
  return "--drop names it";
}

std::string DescribeReason(const selection::Plan& plan, const Explanation& explanation) {
  const std::vector<selection::Unit>& units = plan.model.units;
  const std::string giver = plan.request.filter.empty() ? "the strategy" : "the filter";
  const bool is_given = explanation.reason == Reason::kGivenIn || explanation.reason == Reason::kGivenOut;
  if (is_given && plan.request.min_duration_ns) {
    if (units[explanation.unit].standing != Standing::kCandidate)
      return DescribeStanding(units[explanation.unit].standing);
    if (const std::optional<uint64_t> mean = plan.durations_ns[explanation.unit])
      return "its calls take " + FormatDuration(*mean) + " on average";
  }
  switch (explanation.reason) {
    case Reason::kKept:
      return "--keep names it";
    case Reason::kOwnTime:
      return "its time is worth its calls";
    case Reason::kCaller:
      return "it is on a call path to " + units[*explanation.other].name;
    case Reason::kLeftover:
      return "it fits into the budget that was left";
    case Reason::kGivenIn:
      return giver + " lets it in";
    case Reason::kGivenOut:
      return giver + " leaves it out";
    case Reason::kDropped:
      return "--drop names it";
    case Reason::kImpossible:
      return DescribeStanding(units[explanation.unit].standing);
    case Reason::kBlocked:
      return absl::StrCat("its caller ", units[*explanation.other].name, " is out, as ",
                          DescribeStanding(units[*explanation.other].standing),
                          "; --allow-gaps would let it in");
    case Reason::kTooCostly:
      return "it does not fit the target";
    case Reason::kNotWorthwhile:
      break;
  }
  return "too little time was seen in it to spend the budget on it";
}

std::string DescribeAddition(const selection::Plan& plan, const Explanation::Addition& addition) {
  std::string text = " Adding it";
  if (addition.busiest_caller) {
    const selection::Unit& busiest = plan.model.units[*addition.busiest_caller];
    absl::StrAppend(&text, " with ", Counted(addition.callers, "caller", "callers"),
                    addition.callers > 1 ? " (the busiest is " : " (", busiest.name, ", with ",
                    Counted(busiest.calls, "call", "calls"), ")");
  }
  absl::StrAppend(&text, " would bring the overhead to ",
                  FormatPercent(addition.prediction.overhead.total()));
  if (addition.prediction.coverage) {
    absl::StrAppend(&text, " and the coverage to ", FormatPercent(*addition.prediction.coverage));
  }
  return text + ".";
}

}  // namespace

std::string Describe(const selection::Plan& plan, const Explanation& explanation) {
  const selection::Unit& unit = plan.model.units[explanation.unit];
  std::string text = absl::StrCat(
      unit.name, explanation.selected ? " is in: " : " is out: ", DescribeReason(plan, explanation), ".");
  if (plan.model.runs.empty() || !unit.can_be_recorded()) return text;
  absl::StrAppend(&text, " It has ", Counted(unit.calls, "call", "calls"));
  if (unit.doubtful > 0) {
    absl::StrAppend(&text, ", an estimated ", FormatCount(unit.doubtful),
                    " more at most in its inlined copies,");
  }
  if (plan.model.full_value > 0) {
    absl::StrAppend(&text, " and ", FormatPercent(static_cast<double>(unit.value) / plan.model.full_value),
                    " of the self time");
  }
  text += '.';
  return explanation.addition ? text + DescribeAddition(plan, *explanation.addition) : text;
}

}  // namespace flip::report
