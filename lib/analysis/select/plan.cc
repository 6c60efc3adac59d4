#include "analysis/select/plan.h"

#include <algorithm>
#include <functional>

#include "analysis/select/durations.h"
#include "analysis/select/model/unit_sets.h"
#include "analysis/strategy/function_sets.h"
#include "analysis/strategy/query.h"
#include "analysis/strategy/strategies.h"
#include "base/error.h"
#include "base/text.h"

namespace flip::analysis::selection {
namespace {

constexpr size_t kMaxExplanationsForOneName = 20;
constexpr double kNotableCoverage = 0.02;

using Functions = std::vector<const GraphFunction*>;

// Runs strategies and queries on each workload's graph, or on the bare graph if there is no workload.
class Graphs {
 public:
  Graphs(const std::vector<Workload>& workloads, const CallGraph* bare)
      : workloads_(workloads), bare_(bare) {}

  [[nodiscard]] Functions Follow(Strategy strategy, const Profiler& profiler) const {
    return Collect([&](const CallGraph& graph, const Observations& observations, const Recording* run) {
      if (strategy == Strategy::kStatements) return AggregateStatements(graph);
      if (strategy == Strategy::kHotSpots) return ExpandHotSpots(graph, observations);
      if (strategy == Strategy::kImbalance)
        return FindImbalance(graph, run->path, run->profile, run->matches);
      FunctionSet kept = KeepLikeScorepScore(graph, observations, profiler.costs.visit_ns);
      // An allow-list has no need to name what did not run.
      for (size_t index = 0; index < kept.size(); ++index)
        kept[index] = kept[index] && observations[index].calls > 0;
      return kept;
    });
  }

  [[nodiscard]] Functions Ask(const Query& query) const {
    return Collect([&](const CallGraph& graph, const Observations& observations, const Recording*) {
      return EvaluateQuery(query.text, query.origin, graph, observations);
    });
  }

 private:
  Functions Collect(const std::function<FunctionSet(const CallGraph&, const Observations&, const Recording*)>&
                        choose) const {
    Functions functions;
    const auto add = [&](const CallGraph& graph, const FunctionSet& chosen) {
      for (size_t index = 0; index < chosen.size(); ++index) {
        if (chosen[index]) functions.push_back(&graph.functions[index]);
      }
    };
    if (workloads_.empty()) add(*bare_, choose(*bare_, {}, nullptr));
    for (const Workload& workload : workloads_) {
      const Recording& run = workload.run;
      add(*run.graph, choose(*run.graph, Observe(*run.graph, run.profile, run.matches), &run));
    }
    return functions;
  }

  const std::vector<Workload>& workloads_;
  const CallGraph* bare_;
};

UnitSet Pick(const Picks& picks, const std::string& flag, const Graphs& graphs, Plan& plan) {
  UnitSet picked(plan.model.units.size());
  const auto add = [&](const std::vector<UnitId>& units, const std::string& words) {
    for (const UnitId unit : units) picked[unit] = true;
    if (std::ranges::none_of(units, [&](UnitId unit) { return plan.model.units[unit].can_be_recorded(); })) {
      plan.warnings.push_back(words + " matches no function that " +
                              (units.empty() ? "ran" : "the tool sees"));
    }
  };
  for (const std::string& pattern : picks.patterns) {
    add(UnitsMatching(plan.model, pattern), flag + " " + Quoted(pattern));
  }
  for (const Query& query : picks.queries) {
    add(UnitsOfFunctions(plan.model, graphs.Ask(query)), "The query of " + query.origin);
  }
  return picked;
}

Choice GivenChoice(const Functions& followed, const Wishes& wishes, Plan& plan) {
  const Model& model = plan.model;
  if (!plan.request.filter.empty()) return ApplyFilter(model, plan.request.filter, plan.warnings);
  Choice choice{UnitSet(model.units.size()), std::nullopt};
  for (const UnitId unit : UnitsOfFunctions(model, followed)) choice.units[unit] = true;
  for (UnitId unit = 0; unit < plan.durations_ns.size(); ++unit)
    choice.units[unit] = plan.durations_ns[unit] >= plan.request.min_duration_ns &&
                         model.units[unit].standing == Standing::kCandidate;
  for (UnitId unit = 0; unit < model.units.size(); ++unit) {
    choice.units[unit] = (choice.units[unit] || wishes.keeps(unit)) && !wishes.drops(unit) &&
                         model.units[unit].can_be_recorded();
  }
  return choice;
}

// In an interpreter, say, nearly everything lies in or below one cycle with many calls.
std::optional<double> MuchBetterCoverageWithGaps(const Selector& selector, const Plan& plan) {
  const std::optional<double> coverage = plan.prediction.all.coverage;
  if (plan.request.allow_gaps || !coverage || *coverage > 1 - kNotableCoverage) return std::nullopt;
  Wishes wishes = selector.wishes();
  wishes.allow_gaps = true;
  const UnitSet units = Selector(plan.model, std::move(wishes)).Best(plan.request.target).units;
  const std::optional<double> better = Predict(plan.model, {units, std::nullopt}).all.coverage;
  return better >= *coverage + kNotableCoverage ? better : std::nullopt;
}

void AnswerWhy(const Selector& selector, const std::string& name, Plan& plan) {
  std::vector<UnitId> units = UnitsMatching(plan.model, name);
  if (units.empty()) {
    throw Error("--why " + Quoted(name) +
                " matches no function with sleds that ran (it may be inlined); flip report lists them");
  }
  std::ranges::stable_sort(units, std::greater(), [&](UnitId unit) { return plan.model.units[unit].value; });
  if (units.size() > kMaxExplanationsForOneName) {
    plan.warnings.push_back("--why " + Quoted(name) + " matches " + std::to_string(units.size()) +
                            " functions, of which only the heaviest are explained");
    units.resize(kMaxExplanationsForOneName);
  }
  for (const UnitId unit : units) {
    plan.explanations.push_back(
        Explain(selector, plan.choice, plan.request.choice_is_given(), plan.request.target, unit));
  }
}

}  // namespace

std::vector<std::string> StrategyNames() {
  return {"best", "greedy", "statements", "hot-spots", "imbalance", "scorep-score"};
}

Plan MakePlan(Request request, const Profiler& profiler, const std::vector<Workload>& workloads,
              const CallGraph* graph) {
  Plan plan;
  plan.request = std::move(request);
  const Request& asked = plan.request;
  const Graphs graphs(workloads, graph);
  const Functions followed =
      asked.strategy > Strategy::kGreedy ? graphs.Follow(asked.strategy, profiler) : Functions{};
  Functions extra = followed;
  if (workloads.empty()) {
    const FunctionSet instrumentable = strategy::Instrumentable(*graph);
    for (GraphIndex index = 0; index < instrumentable.size(); ++index) {
      if (instrumentable[index]) extra.push_back(&graph->functions[index]);
    }
  }
  plan.model = BuildModel(profiler, workloads, extra);
  plan.warnings = plan.model.warnings;
  if (asked.min_duration_ns) plan.durations_ns = MeanDurationsNs(plan.model, workloads);

  Wishes wishes{asked.allow_gaps, Pick(asked.keep, "--keep", graphs, plan),
                Pick(asked.drop, "--drop", graphs, plan)};
  if (asked.choice_is_given()) {
    plan.choice = GivenChoice(followed, wishes, plan);
    plan.gaps = CountGaps(plan.model, plan.choice.units);
    // A filter with gaps is compared with the best one that may have gaps too.
    wishes.allow_gaps = wishes.allow_gaps || plan.gaps > 0;
  }
  const Selector selector(plan.model, std::move(wishes));
  plan.least_overhead = selector.least_overhead();
  if (asked.choice_is_given()) {
    plan.prediction = Predict(plan.model, plan.choice);
    const RunPrediction& all = plan.prediction.all;
    const double overhead = std::max(asked.target.value_or(0), all.overhead.total());
    plan.upper_bound = std::max(selector.Best(overhead).upper_bound, all.coverage);
  } else {
    Selection selection =
        asked.strategy == Strategy::kGreedy ? selector.Greedy(asked.target) : selector.Best(asked.target);
    plan.choice.units = std::move(selection.units);
    plan.upper_bound = selection.upper_bound;
    plan.prediction = Predict(plan.model, plan.choice);
    plan.gaps = CountGaps(plan.model, plan.choice.units);
    plan.coverage_with_gaps = MuchBetterCoverageWithGaps(selector, plan);
  }
  for (const std::string& name : asked.why) AnswerWhy(selector, name, plan);
  if (asked.curve) plan.curve = selector.Curve();
  return plan;
}

}  // namespace flip::analysis::selection
