// The ways to a call graph, and from a profile into it. All throw Error.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/graph/call_graph.h"
#include "analysis/profile.h"

namespace flip::analysis {

// From the files of these modules, whose build ids must match where they are given.
CallGraph GraphOfModules(std::span<const Module> modules);

// From a MetaCG file.
CallGraph ReadGraph(const std::string& path);

// For each function of the profile, its place in the graph. Throws if the two come from different builds;
// `profile_path` and `graph_path` are for that message.
std::vector<std::optional<GraphIndex>> MatchProfile(const CallGraph& graph, const Profile& profile,
                                                    const std::string& profile_path,
                                                    const std::string& graph_path);

// Marks the calls that the profile's tree shows, and adds those that the graph lacks.
void AddObservedCalls(CallGraph& graph, const Profile& profile,
                      std::span<const std::optional<GraphIndex>> matches);

}  // namespace flip::analysis
