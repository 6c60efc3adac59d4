// The graph that `flip graph` is asked for. Both ways to it throw Error.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "analysis/graph/call_graph.h"
#include "analysis/run/profile.h"

namespace flip::analysis {

struct GraphRequest {
  std::vector<std::string> libraries;
  bool all_libraries = false;
  std::vector<std::string> around;
  uint32_t depth = 1;
  bool only_ran = false;
  bool no_possible = false;
  bool no_inlined = false;
};

struct GivenProfile {
  std::string path;
  Profile profile;
};

bool IsProfile(const std::string& path);

// `input` is a program, a library, a MetaCG file or the first of `profiles`. `notes` gets what the graph
// lacks.
CallGraph RequestedGraph(const GraphRequest& request, const std::string& input,
                         std::span<const GivenProfile> profiles, std::vector<std::string>& notes);

// Of a program or library, and of the libraries with sleds that it loads at start-up.
CallGraph GraphOfProgram(const std::string& path);

}  // namespace flip::analysis
