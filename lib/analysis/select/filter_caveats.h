// FLIP reads a filter more leniently than the profilers do. This says where that makes its prediction differ.
#pragma once

#include <string>
#include <vector>

#include "analysis/select/model/model.h"

namespace flip::analysis::selection {

// Warnings about the filter that `flip select --evaluate` was given. Throws Error.
std::vector<std::string> CaveatsOfFilter(const Model& model, const std::string& path);

}  // namespace flip::analysis::selection
