#pragma once

#include "analysis/run/merge/local_functions.h"
#include "analysis/run/profile.h"
#include "format/reader.h"

namespace flip::analysis {

// Where a running thread was, without the frames of start-up and the internals of MPI. If the file does not
// say, but the thread has called MPI_Abort, it is the path to that call.
Stack StackOf(const format::Thread& thread, LocalFunctions& functions);

}  // namespace flip::analysis
