#pragma once

#include "runtime/modules/module.h"
#include "runtime/services/mpi/wrappers/tracer.h"

namespace flip::runtime {

// What the MPI wrappers report to.
mpi::Tracer& MpiTracer();

// Once the wrappers' functions have their ids.
void TraceCallsOf(const Module& wrappers);

}  // namespace flip::runtime
