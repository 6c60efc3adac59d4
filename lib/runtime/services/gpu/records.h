// The devices' part of a snapshot, in the order of its hooks.
#pragma once

#include "format/record_sink.h"
#include "runtime/record/threads/thread_state.h"

namespace flip::runtime::gpu {

void BeginSnapshot(format::RecordSink& sink);
void AddThreadRecords(ThreadState& thread, uint32_t timings, uint32_t nodes, format::RecordSink& sink);
void AddDeviceRecords(format::RecordSink& sink);

void ResetDevices();

}  // namespace flip::runtime::gpu
