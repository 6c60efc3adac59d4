// FLIP reads a filter more leniently than the tools do. This says where that makes its prediction differ.
#pragma once

#include <string>
#include <vector>

#include "analysis/select/model.h"

namespace flip::report {

// Warnings about the filter that `flip select --evaluate` was given. Throws Error.
std::vector<std::string> CaveatsOfFilter(const analysis::selection::Model& model, const std::string& path);

}  // namespace flip::report
