#include "analysis/strategy/query.h"

#include <algorithm>
#include <span>
#include <vector>

#include "analysis/strategy/query/parser.h"
#include "analysis/strategy/query/selectors.h"
#include "base/lists.h"

namespace flip::analysis {
namespace {

// An imported file may define sets that need a profile, and that this query does not use.
std::vector<bool> NeededSteps(const query::Query& query) {
  std::vector<bool> needed(query.steps.size());
  const auto need = [&](std::span<const query::Input> inputs) {
    for (const query::Input& input : inputs) {
      if (input.step) needed[*input.step] = true;
    }
  };
  need(query.results);
  std::for_each(query.order.rbegin(), query.order.rend(), [&](size_t step) {
    if (needed[step]) need(query.steps[step].inputs);
  });
  return needed;
}

}  // namespace

FunctionSet EvaluateQuery(std::string_view text, const std::string& origin, const CallGraph& graph,
                          const Observations& observations) {
  const query::Query query = query::Parse(text, origin);
  const std::vector<bool> needed = NeededSteps(query);
  query::Subject subject(graph, observations, query.follows_possible_calls);
  const FunctionSet everything(graph.functions.size(), true);
  std::vector<FunctionSet> sets(query.steps.size());
  const auto set_of = [&](const query::Input& input) {
    return input.step ? &sets[*input.step] : &everything;
  };

  for (const size_t step : query.order) {
    const query::Selector selector = query::MakeSelector(query.steps[step]);  // Checks the unused ones too.
    if (!needed[step]) continue;
    sets[step] = selector(subject, Transformed(query.steps[step].inputs, set_of));
  }
  FunctionSet selected(graph.functions.size());
  for (const query::Input& result : query.results)
    selected = strategy::Union(std::move(selected), *set_of(result));
  return selected;
}

}  // namespace flip::analysis
