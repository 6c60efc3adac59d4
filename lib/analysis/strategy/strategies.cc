#include "analysis/strategy/strategies.h"

#include <algorithm>
#include <set>

#include "analysis/graph/call_graph.h"
#include "analysis/strategy/function_sets.h"
#include "analysis/strategy/statements.h"
#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"

namespace flip::analysis {
namespace strategy {
namespace {

constexpr double kHotShare = 0.5;
constexpr double kLargeCalleeFactor = 0.3;
constexpr double kScoreBufferShare = 0.01;
constexpr double kScoreVisitNs = 1000;

uint64_t MiddleOfDistinct(std::span<const uint64_t> statements, const FunctionSet& among) {
  std::vector<uint64_t> values;
  for (GraphIndex index = 0; index < among.size(); ++index) {
    if (among[index]) values.push_back(statements[index]);
  }
  SortAndDropRepeats(values);
  return values[values.size() / 2];
}

// Sums leave out possible calls, so a small function may be the only way to a large one.
void CloseGaps(const Adjacency& callees, std::span<const uint32_t> depths, FunctionSet& selected) {
  const Adjacency callers = Reversed(callees);
  const FunctionSet chosen = selected;
  for (GraphIndex start = 0; start < chosen.size(); ++start) {
    if (!chosen[start]) continue;
    for (GraphIndex function = start; depths[function] > 0;) {
      const auto nearer = [&](GraphIndex caller) { return depths[caller] < depths[function]; };
      const auto joins = [&](GraphIndex caller) { return nearer(caller) && selected[caller]; };
      if (std::ranges::any_of(callers[function], joins)) break;
      function = *std::ranges::find_if(callers[function], nearer);
      selected[function] = true;
    }
  }
}

class HotSpotRound {
 public:
  HotSpotRound(const CallGraph& graph, const Observations& observations)
      : graph_(graph),
        observations_(observations),
        statements_(InclusiveStatements(graph)),
        hot_(WithShareOfLargestTotal(observations, kHotShare)) {}

  [[nodiscard]] FunctionSet Select() const {
    FunctionSet selected = hot_;
    FunctionSet dominant = Starts();
    const FunctionSet starts = dominant;
    for (GraphIndex start = 0; start < starts.size(); ++start) {
      if (!starts[start]) continue;
      selected[start] = true;
      GraphIndex function = start;
      while (const std::optional<GraphIndex> slowest = SlowestHotCallee(function, dominant)) {
        function = *slowest;
        dominant[function] = true;
      }
      SelectLargeCallees(function, selected);
    }
    return Intersection(std::move(selected), Instrumentable(graph_));
  }

 private:
  // `main`, and the hot functions that no hot one calls, such as a thread's first.
  [[nodiscard]] FunctionSet Starts() const {
    FunctionSet starts = hot_;
    for (GraphIndex caller = 0; caller < hot_.size(); ++caller) {
      if (!hot_[caller]) continue;
      for (const GraphIndex callee : Callees(caller)) starts[callee] = false;
    }
    starts[RequireMain(graph_)] = true;
    return starts;
  }

  // As a profile shows them: with those behind a tail call, and without possible ones that did not run.
  [[nodiscard]] std::vector<GraphIndex> Callees(GraphIndex caller) const {
    std::vector<GraphIndex> callees;
    std::set<GraphIndex> known = {caller};
    const auto add_from = [&](const GraphFunction& function, bool jumps_only) {
      for (const GraphCall& call : function.calls) {
        if (jumps_only && !TailCall(function, call)) continue;
        const Observation& seen = observations_[call.callee];
        const bool may_have_run = call.possible && (seen.excluded || seen.calls > 0);
        if ((LikelyCall(function, call) || may_have_run) && known.insert(call.callee).second) {
          callees.push_back(call.callee);
        }
      }
    };
    add_from(graph_.functions[caller], /*jumps_only=*/false);
    size_t followed = 0;
    while (followed < callees.size()) add_from(graph_.functions[callees[followed++]], /*jumps_only=*/true);
    return callees;
  }

  [[nodiscard]] std::optional<GraphIndex> SlowestHotCallee(GraphIndex caller, const FunctionSet& but) const {
    std::optional<GraphIndex> slowest;
    for (const GraphIndex callee : Callees(caller)) {
      if (!hot_[callee] || but[callee]) continue;
      if (!slowest || observations_[callee].total_ns > observations_[*slowest].total_ns) slowest = callee;
    }
    return slowest;
  }

  void SelectLargeCallees(GraphIndex caller, FunctionSet& selected) const {
    const std::vector<GraphIndex> callees = Callees(caller);
    uint64_t largest = 0;
    uint64_t with_statements = 0;
    for (const GraphIndex callee : callees) {
      largest = std::max(largest, statements_[callee]);
      with_statements += statements_[callee] > 0 ? 1 : 0;
    }
    if (with_statements == 0) return;
    const uint64_t quotient = largest / with_statements;
    const auto limit = static_cast<uint64_t>(kLargeCalleeFactor * static_cast<double>(quotient));
    if (limit == 0) return;
    for (const GraphIndex callee : callees) {
      if (statements_[callee] > limit) selected[callee] = true;
    }
  }

  const CallGraph& graph_;
  const Observations& observations_;
  std::vector<uint64_t> statements_;
  FunctionSet hot_;
};

// A serial build's stand-ins for MPI are the user's own functions.
bool BelongsToParadigm(const GraphFunction& function) {
  return !function.has_sleds && StartsWithAny(function.symbol, {"MPI_", "PMPI_", "mpi_", "GOMP_", "__kmpc_"});
}

}  // namespace
}  // namespace strategy

FunctionSet AggregateStatements(const CallGraph& graph) {
  const size_t functions = graph.functions.size();
  const Adjacency callees = CalleeLinks(graph, AnyCall);
  const std::vector<uint32_t> depths =
      Distances(callees, Only(strategy::RequireMain(graph), functions), FunctionSet(functions, true));
  const FunctionSet reached =
      strategy::Where(functions, [&](GraphIndex index) { return depths[index] != kUnreached; });
  const std::vector<uint64_t> statements = strategy::InclusiveStatements(graph);
  if (std::ranges::max(statements) == 0) {
    throw Error(
        "the call graph counts no statements; make it with flip graph from the program, or have MetaCG add "
        "numStatements");
  }
  const uint64_t threshold = strategy::MiddleOfDistinct(statements, reached);
  FunctionSet selected = strategy::Where(
      functions, [&](GraphIndex index) { return reached[index] && statements[index] >= threshold; });
  strategy::CloseGaps(callees, depths, selected);
  return strategy::Intersection(std::move(selected), strategy::Instrumentable(graph));
}

FunctionSet ExpandHotSpots(const CallGraph& graph, const Observations& observations) {
  return strategy::HotSpotRound(graph, observations).Select();
}

FunctionSet KeepLikeScorepScore(const CallGraph& graph, const Observations& observations, double visit_ns) {
  const size_t functions = graph.functions.size();
  const FunctionSet paradigm = strategy::Where(
      functions, [&](GraphIndex index) { return strategy::BelongsToParadigm(graph.functions[index]); });
  const FunctionSet ran = strategy::Where(functions, [&](GraphIndex index) {
    return observations[index].calls > 0 || observations[index].total_ns > 0;
  });
  const FunctionSet communicating = Reach(Reversed(CalleeLinks(graph, CertainCall)), paradigm, ran);
  // Every visit takes the same room in the trace buffer.
  double all_visits = 0;
  for (const Observation& seen : observations) all_visits += static_cast<double>(seen.calls);
  const FunctionSet dropped = strategy::Where(functions, [&](GraphIndex index) {
    const auto visits = static_cast<double>(observations[index].calls);
    return !communicating[index] && visits > 0 && visits >= strategy::kScoreBufferShare * all_visits &&
           (static_cast<double>(observations[index].self_ns) / visits) + visit_ns <= strategy::kScoreVisitNs;
  });
  return strategy::Difference(strategy::Instrumentable(graph), dropped);
}

}  // namespace flip::analysis
