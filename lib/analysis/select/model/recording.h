// A profile together with the call graph of its program.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/graph/call_graph.h"
#include "analysis/run/profile.h"
#include "analysis/run/progress.h"

namespace flip::analysis::selection {

struct Recording {
  std::string path;  // Empty if there are no files to read each thread's figures from.
  Profile profile;
  std::shared_ptr<CallGraph> graph;                // May be null, and may be shared by runs of one build.
  std::vector<std::optional<GraphIndex>> matches;  // By function; empty without a graph.

  [[nodiscard]] const GraphFunction* InGraph(FunctionId id) const {
    return graph && matches[id] ? &graph->functions[*matches[id]] : nullptr;
  }
};

// One input of the program.
struct Workload {
  Recording run;
  std::optional<Recording> survey;  // Of a build without inlining.
};

struct WorkloadFiles {
  std::vector<std::string> profiles;
  std::vector<std::string> surveys;  // None, or one for each profile.
  std::string graph;                 // Empty to take it from the profiles' binaries.
  bool needs_graph = true;
};

// Where the binaries are gone, the graph holds only what the profile shows, and `warnings` says so. Throws
// Error.
std::vector<Workload> LoadWorkloads(const WorkloadFiles& files, const Progress& progress,
                                    std::vector<std::string>& warnings);

}  // namespace flip::analysis::selection
