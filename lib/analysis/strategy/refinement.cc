#include "analysis/strategy/refinement.h"

#include <algorithm>
#include <utility>

#include "analysis/graph/call_graph.h"
#include "analysis/strategy/function_sets.h"
#include "analysis/strategy/statements.h"
#include "analysis/strategy/strategies.h"

namespace flip::analysis::strategy {
namespace {

// PIRA passes over small callees, since each try costs it a build. Here all are tried below this share.
constexpr double kOpenedShare = 0.1;
// Dropping more would move time to callers, and make hot spots of them.
constexpr double kKeptShare = 0.01;

bool IsEmpty(const FunctionSet& set) { return std::ranges::count(set, true) == 0; }

}  // namespace

Refinement::Refinement(const CallGraph& graph, std::optional<double> imbalance_threshold)
    : graph_(graph),
      imbalance_threshold_(imbalance_threshold),
      instrumentable_(Instrumentable(graph)),
      selected_(Only(RequireMain(graph), graph.functions.size())),
      seen_(selected_),
      ran_(graph.functions.size()) {}

FunctionSet Refinement::Unseen(const FunctionSet& set) const {
  return Difference(Intersection(set, instrumentable_), seen_);
}

// What a callee reaches by a tail call, or calls without having sleds, shows up as the caller's time too.
FunctionSet Refinement::CalleesOf(const FunctionSet& callers) const {
  std::vector<Arc> arcs;
  for (GraphIndex caller = 0; caller < callers.size(); ++caller) {
    for (const GraphCall& call : graph_.functions[caller].calls) {
      if (callers[caller] || TailCall(graph_.functions[caller], call) ||
          (call.direct && !instrumentable_[caller])) {
        arcs.emplace_back(caller, call.callee);
      }
    }
  }
  return Reach(Adjacency(callers.size(), arcs), callers);
}

// Where threads, callbacks and OpenMP regions may start.
FunctionSet Refinement::EntryPoints() const {
  FunctionSet named(instrumentable_.size());
  FunctionSet pointed_to(instrumentable_.size());
  for (GraphIndex caller = 0; caller < named.size(); ++caller) {
    for (const GraphCall& call : graph_.functions[caller].calls) {
      if (call.possible) pointed_to[call.callee] = true;
      if ((call.direct || call.tail) && instrumentable_[caller] && call.callee != caller)
        named[call.callee] = true;
    }
  }
  return Union(Difference(instrumentable_, named), pointed_to);
}

// Such a caller has next to no time, but leaving it out would put a gap in another profiler's call paths.
FunctionSet Refinement::WithTailCallers(const FunctionSet& set) const {
  return Reach(Reversed(CalleeLinks(graph_, TailCall)), set, ran_);
}

bool Refinement::Advance(Observations observations, const Imbalances& imbalances) {
  for (GraphIndex index = 0; index < observations.size(); ++index) {
    if (observations[index].calls > 0) ran_[index] = true;
    observations[index].excluded = instrumentable_[index] && !seen_[index];
  }
  const bool seeks_hot_spots = !imbalance_threshold_;
  FunctionSet chosen = seeks_hot_spots ? ExpandHotSpots(graph_, observations)
                                       : SelectImbalanced(graph_, InclusiveStatements(graph_), observations,
                                                          imbalances, *imbalance_threshold_);
  if (std::exchange(first_round_, false) && seeks_hot_spots)
    chosen = Union(chosen, AggregateStatements(graph_));

  const FunctionSet opened =
      WithShareOfLargestTotal(observations, seeks_hot_spots ? kOpenedShare : ImbalanceRule::kRelevantShare);
  FunctionSet fresh = Unseen(Union(chosen, CalleesOf(opened)));
  if (IsEmpty(fresh)) fresh = Unseen(EntryPoints());
  // Without this, a time near a threshold could keep the selection changing for ever.
  if (std::exchange(settled_, IsEmpty(fresh)) && settled_) return false;

  const FunctionSet weighty = WithShareOfLargestTotal(observations, kKeptShare);
  if (seeks_hot_spots || !settled_) chosen = Union(chosen, weighty);
  chosen = Union(chosen, WithTailCallers(Intersection(chosen, weighty)));
  FunctionSet next = Intersection(Union(chosen, fresh), instrumentable_);
  if (next == selected_) return false;
  seen_ = Union(seen_, next);
  selected_ = std::move(next);
  return true;
}

}  // namespace flip::analysis::strategy
