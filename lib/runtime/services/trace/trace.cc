#include "runtime/services/trace/trace.h"

#include <new>

#include "format/record_sink.h"
#include "runtime/life/profiler.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constinit uint64_t limit_bytes = 0;  // 0 without a trace.
constinit std::atomic<TraceWriter*> writer = nullptr;

void Flush() {
  if (TraceWriter* trace = writer) trace->Flush();
}

void AddLosses(format::RecordSink& sink) {
  const TraceWriter* trace = writer;
  if (trace == nullptr) return;
  uint64_t lost_events = 0;
  for (const TraceStream* stream = trace_streams.first; stream != nullptr; stream = stream->next())
    lost_events += stream->lost_events();
  if (lost_events > 0) {
    sink.Add(format::WarningRecord{lost_events},
             {"the trace lacks an event that came faster than it could be written; lower --target, or write "
              "the profile to a faster disk"});
  }
  if (const uint64_t untimed = trace->untimed_mpi_events()) {
    sink.Add(format::WarningRecord{untimed}, {"the trace lacks an MPI event, since its call was not timed; "
                                              "unless recording was off then, raise --target"});
  }
}

void Prepare(const Settings& settings, bool /*before_main*/) {
  if (!settings.trace) return;
  limit_bytes = settings.trace_limit_bytes;
  trace_streams.may_wait = !settings.target;
  ListenToCalls(trace_service);
}

// Also in the child of a fork, which gets a trace of its own.
void Start(Profiler& profiler) {
  if (limit_bytes == 0) return;
  // What a child has inherited is its parent's to write.
  if (TraceWriter* inherited = writer.exchange(nullptr)) inherited->CloseInChild();
  trace_streams.are_open = false;
  trace_streams.first = nullptr;
  if (current_thread != nullptr) current_thread->slot<TraceStream*>(trace_service) = nullptr;

  void* memory = ReservePages(sizeof(TraceWriter));
  auto* created = memory != nullptr ? new (memory) TraceWriter(profiler.snapshot(), limit_bytes) : nullptr;
  if (created != nullptr && created->Start()) {
    writer = created;
  } else {
    Warn(
        {"cannot start the thread that writes the trace, so there is none; raise `ulimit -u` and `ulimit "
         "-v`"});
  }
}

void EndTraceThread() {
  if (TraceWriter* trace = writer) trace->EndThread();
}

void RestartTraceThread() {
  TraceWriter* trace = writer;
  const long result = trace != nullptr ? trace->StartThread() : 0;
  if (result == 0 || !trace_streams.are_open.exchange(false)) return;
  Warn({"cannot start the thread that writes the trace again, so it lacks the rest of the run",
        WhyNoThread(result)});
}

}  // namespace

constinit Service trace_service = {.slot_bytes = sizeof(void*),
                                   .prepare = Prepare,
                                   .start = Start,
                                   .on_call = TraceCall,
                                   .in_child = Start,
                                   .flush = Flush,
                                   .add_records = AddLosses,
                                   .end_own_threads = EndTraceThread,
                                   .restart_own_threads = RestartTraceThread};

TraceWriter* CurrentTrace() { return writer; }

}  // namespace flip::runtime
