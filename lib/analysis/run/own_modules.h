// FLIP's own libraries among the modules of a run.
#pragma once

#include "analysis/run/profile.h"

namespace flip::analysis {

// The runtime and its MPI wrappers are no part of the program, although the wrappers have sleds.
inline bool IsFlipsOwn(const Module& module) {
  return module.name == "libflip.so" || module.name.starts_with("libflip-mpi-");
}

}  // namespace flip::analysis
