// The options of a comparison as the user typed them, on the command line or in Python.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/diff.h"

namespace flip::analysis {

struct DiffArguments {
  std::string before;  // The profiles' paths.
  std::string after;
  std::string gate = "all";  // One of GateNames().
  std::vector<std::string> ignore;
  std::optional<std::string> fail_above;
  std::optional<std::string> drift;
};

inline std::vector<std::string> GateNames() { return {"all", "calls", "time"}; }

DiffOptions DiffOptionsOf(const DiffArguments& arguments);  // Throws Error.

}  // namespace flip::analysis
