// Other profilers' ways to choose functions. None of them knows an overhead target. Those that take a profile
// expect its calls in the graph, from AddObservedCalls().
#pragma once

#include <optional>
#include <span>
#include <string>

#include "analysis/graph/call_graph.h"
#include "analysis/run/profile.h"
#include "analysis/strategy/observations.h"

namespace flip::analysis {

// PIRA's first overview, which needs no profile. Throws Error if the graph has no `main`.
FunctionSet AggregateStatements(const CallGraph& graph);

// One round of PIRA's run-time refinement. Throws Error if the graph has no `main`.
FunctionSet ExpandHotSpots(const CallGraph& graph, const Observations& observations);

// PIRA's load-imbalance detection over the threads and ranks of the profile at `path`. Throws Error.
FunctionSet FindImbalance(const CallGraph& graph, const std::string& path, const Profile& profile,
                          std::span<const std::optional<GraphIndex>> matches);

// What `scorep-score -g` would leave in after an unfiltered run at `visit_ns` a visit.
FunctionSet KeepLikeScorepScore(const CallGraph& graph, const Observations& observations, double visit_ns);

}  // namespace flip::analysis
