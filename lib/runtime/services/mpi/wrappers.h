// Finds the program's MPI, and brings in FLIP's wrappers for it. Call these under the loader's lock, after
// each change to Modules().
#pragma once

#include "runtime/modules/module.h"

namespace flip::runtime {

// Returns whether it has loaded them just now. It does so once, in a process that has an MPI, and that
// `has_sleds` or whose MPI is named in FLIP_MPI.
bool LoadMpiWrappers(bool has_sleds);

// Leads the MPI calls of new modules through the wrappers, if they are loaded.
void RouteMpiCalls();

// From any context.
bool IsMpiWrappers(const Module& module);

}  // namespace flip::runtime
