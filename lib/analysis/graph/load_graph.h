// The ways to a call graph, and from a profile into it. All throw Error.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/graph/call_graph.h"
#include "analysis/run/profile.h"

namespace flip::analysis {

// From the files of these modules, whose build ids must match where they are given. It scans the program and
// the libraries with sleds; what they call in the others has no body. The graph keeps the order of `modules`.
CallGraph GraphOfModules(std::span<const Module> modules);

// Also scans the modules whose flag in `wanted` is set, and appends to `notes` what the graph lacks.
CallGraph GraphOfModules(std::span<const Module> modules, const std::vector<bool>& wanted,
                         std::vector<std::string>& notes);

// From a MetaCG file, or from its text.
CallGraph ReadGraph(const std::string& path);
CallGraph ParseGraph(std::string_view text, const std::string& path);

// For each function of the profile, its vertex in the graph; clones and cold parts can share one. Throws if
// the two come from different builds; `profile_path` and `graph_path` are for that message.
std::vector<std::optional<GraphIndex>> MatchProfile(const CallGraph& graph, const Profile& profile,
                                                    const std::string& profile_path,
                                                    const std::string& graph_path);

// Marks the calls that the profile's tree shows, and adds those that the graph lacks.
void AddObservedCalls(CallGraph& graph, const Profile& profile,
                      std::span<const std::optional<GraphIndex>> matches);

}  // namespace flip::analysis
