#include "analysis/select/explanation.h"

#include <algorithm>
#include <vector>

namespace flip::analysis::selection {
namespace {

using Reason = Explanation::Reason;

// The selected unit below this one that matters most.
std::optional<UnitId> ChiefCallee(const Selector& selector, const UnitSet& selected, UnitId unit) {
  const Model& model = selector.model();
  const UnitSet below = Reach(Reversed(model.callers), Only(unit, selected.size()));
  std::vector<UnitId> callees;
  for (UnitId callee = 0; callee < selected.size(); ++callee) {
    if (below[callee] && selected[callee] && callee != unit) callees.push_back(callee);
  }
  if (callees.empty()) return std::nullopt;
  return std::ranges::max(callees, {}, [&](UnitId callee) {
    return std::pair(selector.wishes().keeps(callee), model.units[callee].value);
  });
}

Explanation::Addition Add(const Model& model, Choice choice, UnitId unit, bool with_callers) {
  Explanation::Addition addition;
  UnitSet added = Only(unit, model.units.size());
  if (with_callers) added = Reach(model.callers, added);
  for (UnitId next = 0; next < added.size(); ++next) {
    if (!added[next] || choice.units[next] || (next != unit && !model.units[next].is_seen())) continue;
    choice.units[next] = true;
    if (choice.rules) *choice.rules += model.units[next].rules;
    if (next == unit) continue;
    ++addition.callers;
    if (!addition.busiest_caller || model.units[next].calls > model.units[*addition.busiest_caller].calls) {
      addition.busiest_caller = next;
    }
  }
  addition.prediction = Predict(model, choice).all;
  return addition;
}

void ExplainPresence(const Selector& selector, const Choice& choice, bool is_given, Explanation& result) {
  const Wishes& wishes = selector.wishes();
  const std::vector<Unit>& units = selector.model().units;
  if (wishes.keeps(result.unit) || is_given) {
    result.reason = wishes.keeps(result.unit) ? Reason::kKept : Reason::kGivenIn;
    return;
  }
  const uint64_t value = units[result.unit].value;
  const auto callee = wishes.allow_gaps ? std::nullopt : ChiefCallee(selector, choice.units, result.unit);
  if (callee && (wishes.keeps(*callee) || units[*callee].value > value)) {
    result.reason = Reason::kCaller;
    result.other = callee;
  } else {
    result.reason = value > 0 ? Reason::kOwnTime : Reason::kLeftover;
  }
}

}  // namespace

Explanation Explain(const Selector& selector, const Choice& choice, bool is_given,
                    std::optional<double> target, UnitId unit) {
  const Model& model = selector.model();
  Explanation result;
  result.unit = unit;
  result.selected = choice.units[unit];
  if (result.selected) {
    ExplainPresence(selector, choice, is_given, result);
    return result;
  }
  const Standing standing = model.units[unit].standing;
  if (standing == Standing::kCandidate || standing == Standing::kOnlyIfNamed) {
    result.addition = Add(model, choice, unit, !is_given && !selector.wishes().allow_gaps);
  }
  if (selector.wishes().drops(unit)) {
    result.reason = Reason::kDropped;
  } else if (standing != Standing::kCandidate) {
    result.reason = Reason::kImpossible;
  } else if (is_given) {
    result.reason = Reason::kGivenOut;
  } else if ((result.other = selector.ObstacleTo(unit))) {
    result.reason = Reason::kBlocked;
  } else {
    const bool fits = !target || result.addition->prediction.overhead.total() <= *selector.Attainable(target);
    result.reason = fits ? Reason::kNotWorthwhile : Reason::kTooCostly;
  }
  return result;
}

}  // namespace flip::analysis::selection
