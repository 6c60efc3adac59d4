// Finds the program's MPI, and brings in FLIP's wrappers for it.
#pragma once

#include "runtime/modules/module.h"

namespace flip::runtime {

// From any context.
bool IsMpiWrappers(const Module& module);

}  // namespace flip::runtime
