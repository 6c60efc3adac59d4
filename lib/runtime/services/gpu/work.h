// What happens at each call to a device, and at each sample of the host.
#pragma once

#include <new>

#include "runtime/record/threads/thread_state.h"
#include "runtime/services/gpu/interface.h"

namespace flip::runtime::gpu {

// Starts the profiler if need be, and the collector. Returns false if the process is not profiled.
bool StartCollecting();

uint32_t AddDevice(format::DeviceApi api, uint32_t number, const char* name, const char* identity,
                   const Costs& costs);

// `caller` describes code that is on the stack.
void BeginCall(Call& call, const Registers& caller);
void EndCall(Call& call, bool has_succeeded);

// In the tick's handler.
void NoteSample(ThreadState& thread, NodeIndex node, uint64_t weight_ns);

void WarnOfNoMemory();

// Drops a step that finds no memory, with a warning.
template <typename Step>
void IfMemoryLasts(Step step) {
  try {
    step();
  } catch (const std::bad_alloc&) {
    WarnOfNoMemory();
  }
}

}  // namespace flip::runtime::gpu
