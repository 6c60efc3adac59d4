// What flip graph does.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/graph/call_graph.h"

namespace flip::cli {

struct GraphOptions {
  std::string input;
  std::vector<std::string> profiles;
  std::vector<std::string> libraries;
  bool all_libraries = false;
  std::vector<std::string> around;
  uint32_t depth = 1;
  bool only_ran = false;
  bool no_possible = false;
  bool no_inlined = false;
  std::string format;
  std::string output;
};

// The graph of a program or library, and of the libraries with sleds that it loads at start-up. Throws Error.
analysis::CallGraph GraphOfProgram(const std::string& program);

void WriteGraph(const GraphOptions& options);

}  // namespace flip::cli
