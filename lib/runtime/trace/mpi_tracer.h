#pragma once

#include "mpi/tracer.h"
#include "runtime/modules/module.h"

namespace flip::runtime {

// What the MPI wrappers report to.
mpi::Tracer& MpiTracer();

// Once the wrappers' functions have their ids.
void TraceCallsOf(const Module& wrappers);

}  // namespace flip::runtime
