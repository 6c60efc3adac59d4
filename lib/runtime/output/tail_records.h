// Writes what is known of tail calls. Like Snapshot, it uses no lock, heap or libc.
#pragma once

#include "format/record_sink.h"
#include "runtime/output/mentions.h"
#include "runtime/record/recorder.h"

namespace flip::runtime {

// The file holds that many of the thread's nodes and timings.
void AddTailNodes(const Recorder& recorder, uint32_t nodes, uint32_t timings, format::RecordSink& sink);

// Those between the functions that the file mentions. `are_followed` is what the engine can do.
void AddTailJumps(const Mentions& mentions, bool are_followed, format::RecordSink& sink);

}  // namespace flip::runtime
