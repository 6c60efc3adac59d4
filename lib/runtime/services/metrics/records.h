// The metrics' part of a snapshot. For the snapshot thread: no lock, heap or libc.
#pragma once

#include <cstdint>

#include "format/record_sink.h"
#include "runtime/services/metrics/thread_counters.h"

namespace flip::runtime {

void AddMetricRecords(format::RecordSink& sink);

// For the first `timings` timings and `nodes` nodes of a thread.
void AddMetricValues(ThreadState& state, uint32_t timings, uint32_t nodes, format::RecordSink& sink);

}  // namespace flip::runtime
