// What both OpenMP runtimes tell FLIP. In the counted tier each of these is a few stores to the calling
// thread's own memory. They do nothing unless the process is profiled.
#pragma once

#include "runtime/record/annotations.h"

namespace flip::runtime {

// On the thread that opens a parallel region. The frames above `opener` must stay until it is closed.
// The ticket is empty if the region is not followed; close it all the same.
Ticket OpenParallelRegion(const Registers& opener, const Fork::Body* body = nullptr);
void CloseParallelRegion(uintptr_t sp);

// On the other threads of the team.
void JoinParallelRegion(Ticket ticket, uintptr_t sp);

// A worker's wait at the end of its region lasts until the opener closes that, whenever EndWait() comes.
void BeginWait(FunctionId label, const Registers& caller);
void EndWait(uintptr_t sp);

}  // namespace flip::runtime
