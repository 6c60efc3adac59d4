#include "analysis/strategy/imbalance.h"

#include <algorithm>
#include <cmath>

#include "analysis/graph/call_graph.h"
#include "analysis/ranks/locations.h"
#include "analysis/strategy/function_sets.h"
#include "analysis/strategy/statements.h"
#include "analysis/strategy/strategies.h"
#include "base/error.h"

namespace flip::analysis {
namespace strategy {
namespace {

constexpr double kLeastCalleeStatements = 150;
constexpr double kLeastCalleeFraction = 0.00003;

FunctionSet Relevant(const Observations& observations) {
  return WithShareOfLargestTotal(observations, ImbalanceRule::kRelevantShare);
}

}  // namespace

void TimeSpread::Add(double time) {
  if (time == 0) return;
  const double deviation = time - mean_;
  mean_ += deviation / ++count_;
  squared_deviations_ += deviation * (time - mean_);
  max_ = std::max(max_, time);
}

std::optional<double> TimeSpread::Imbalance(ImbalanceMetric metric) const {
  if (count_ < 2) return std::nullopt;
  if (metric == ImbalanceMetric::kEfficiency) return max_ / mean_;
  if (metric == ImbalanceMetric::kVariation) return std::sqrt(squared_deviations_ / count_) / mean_;
  return (max_ - mean_) / max_ * count_ / (count_ - 1);
}

Imbalances MeasureImbalance(const CallGraph& graph, const std::string& path, const Profile& profile,
                            std::span<const std::optional<GraphIndex>> matches, ImbalanceMetric metric) {
  if (profile.threads < 2) {
    throw Error(path + " has one thread, so nothing can be out of balance; run several threads or ranks");
  }
  std::vector<TimeSpread> spreads(profile.functions.size());
  ForEachLocation(path, profile, [&](const Location& location) {
    for (const LocalFigures& local : location.functions) {
      spreads[local.function].Add(static_cast<double>(local.total_ns));
    }
  });
  Imbalances imbalances(graph.functions.size());
  for (FunctionId id = kFirstRealFunction; id < matches.size(); ++id) {
    // No filter selects a function without sleds, and its few samples are mostly noise.
    if (!matches[id] || !profile.functions[id].tier) continue;
    imbalances[*matches[id]] = std::max(imbalances[*matches[id]], spreads[id].Imbalance(metric));
  }
  return imbalances;
}

FunctionSet Imbalanced(const Observations& observations, const Imbalances& imbalances, double threshold) {
  return Intersection(
      Where(imbalances.size(), [&](GraphIndex index) { return imbalances[index] >= threshold; }),
      Relevant(observations));
}

FunctionSet SelectImbalanced(const CallGraph& graph, std::span<const uint64_t> statements,
                             const Observations& observations, const Imbalances& imbalances,
                             double threshold) {
  const GraphIndex main = RequireMain(graph);
  const FunctionSet relevant = Relevant(observations);
  FunctionSet selected =
      Reach(Reversed(CalleeLinks(graph, AnyCall)), Imbalanced(observations, imbalances, threshold), relevant);
  selected[main] = true;
  const double limit =
      std::max(kLeastCalleeStatements, kLeastCalleeFraction * static_cast<double>(statements[main]));
  for (GraphIndex caller = 0; caller < graph.functions.size(); ++caller) {
    if (!relevant[caller]) continue;
    for (const GraphCall& call : graph.functions[caller].calls) {
      if (observations[call.callee].excluded && static_cast<double>(statements[call.callee]) >= limit) {
        selected[call.callee] = true;
      }
    }
  }
  return Intersection(std::move(selected), Instrumentable(graph));
}

}  // namespace strategy

FunctionSet FindImbalance(const CallGraph& graph, const std::string& path, const Profile& profile,
                          std::span<const std::optional<GraphIndex>> matches) {
  const strategy::ImbalanceRule rule;
  return strategy::SelectImbalanced(
      graph, strategy::InclusiveStatements(graph), Observe(graph, profile, matches),
      strategy::MeasureImbalance(graph, path, profile, matches, rule.metric), rule.threshold);
}

}  // namespace flip::analysis
