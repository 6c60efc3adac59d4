// For a service that adds events of its own to the trace: each thread's TraceStream, and their writer.
#pragma once

#include "runtime/services/trace/trace_writer.h"

namespace flip::runtime {

// Null unless this process writes a trace.
TraceWriter* CurrentTrace();

}  // namespace flip::runtime
