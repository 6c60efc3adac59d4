#include "runtime/services/mpi/mpi_tracer.h"

#include <algorithm>
#include <optional>

#include "runtime/life/profiler.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/services/mpi/roll_call.h"
#include "runtime/services/trace/trace.h"

namespace flip::runtime {
namespace {

// Reading the clock would double the cost of numbering a message, so outside timed calls that is sampled.
constexpr uint32_t kUntimedWorkPerSample = 31;
// A longer sample was probably descheduled.
constexpr uint64_t kMaxSampleNs = 2'000;

constinit std::atomic<const Module*> wrappers_module = nullptr;
constinit thread_local uint32_t untimed_work [[gnu::tls_model("initial-exec")]] = 0;

bool IsInTimedMpiCall(const ThreadState& thread) {
  const Module* wrappers = wrappers_module.load(std::memory_order_relaxed);
  const std::span<const CallMirror::Call> calls = thread.observed.mirror.calls();
  if (wrappers == nullptr || calls.empty() || !calls.back().recorded) return false;
  return calls.back().frame.timing->function - wrappers->first_function < wrappers->sleds.functions.size();
}

template <typename Step>
bool WithRecorder(Step step) {
  ThreadState* thread = current_thread;
  if (thread == nullptr ||
      !thread->recorder.TryAcquire(reinterpret_cast<uintptr_t>(__builtin_frame_address(0))))
    return false;
  step(*thread);
  thread->recorder.Release();
  return true;
}

class Tracer final : public mpi::Tracer {
 public:
  uint64_t BeginWork(bool is_rare) override {
    const ThreadState* thread = current_thread;
    if (thread == nullptr) return 0;
    return is_rare || IsInTimedMpiCall(*thread) || ++untimed_work % kUntimedWorkPerSample == 0 ? Cycles() : 0;
  }

  void EndWork(uint64_t begin, bool is_rare) override {
    if (begin == 0) return;
    WithRecorder([&](ThreadState& thread) {
      if (is_rare || IsInTimedMpiCall(thread)) return ChargeObserver(thread, begin, !is_rare);
      const uint64_t sample_ns = std::min(CyclesToNs(Cycles() - begin, NsPerCycle()), kMaxSampleNs);
      thread.spending.control_ns += kUntimedWorkPerSample * sample_ns;
    });
  }

  bool TakesEvent(uint64_t begin) override {
    TraceWriter* trace = CurrentTrace();
    if (trace == nullptr || !trace_streams.are_open || !IsRecording() || IsInheritedBy(trace)) return false;
    if (begin != 0 && IsInTimedMpiCall(*current_thread)) return true;
    trace->NoteUntimedMpiEvent();
    return false;
  }

  void AddEvent(uint64_t begin, format::EventKind kind, const format::MpiEvent& event) override {
    WithRecorder([&](ThreadState& thread) {
      // A tick may have dropped the call meanwhile.
      if (!IsInTimedMpiCall(thread)) return CurrentTrace()->NoteUntimedMpiEvent();
      TraceStream* stream = TraceStream::Of(thread);
      if (stream == nullptr) return;
      stream->Add(kind, begin,
                  {event.communicator, static_cast<uint64_t>(event.peer + format::kRankBias),
                   static_cast<uint64_t>(int64_t{event.tag} + format::kTagBias),
                   static_cast<uint64_t>(event.collective), event.sent, event.received, event.request,
                   event.number, event.order});
    });
  }

  std::optional<uint32_t> DefineCommunicator(const format::CommunicatorHeader& header,
                                             std::span<const format::RankRun> runs) override {
    owner_ = CurrentTrace();
    if (owner_->AddChunk(format::ChunkTag::kCommunicators,
                         {std::as_bytes(std::span(&header, 1)), std::as_bytes(runs)}))
      return communicators_++;
    Warn("the trace lacks an MPI event whose communicator found no room; write the profile to a faster disk");
    return std::nullopt;
  }

  void Warn(const char* message) override { WarnLater({message}); }

  void JoinRollCall() override {
    if (CurrentTrace() != nullptr && roll_call_ == nullptr)
      roll_call_ = new RollCall(CurrentTrace()->directory());
  }

  bool DoAllRanksTrace(uint32_t ranks) override {
    if (roll_call_ == nullptr) return false;
    if (roll_call_->AreAllPresent(ranks)) return true;
    WarnLater(
        {"not every rank is known to trace into this profile, so the traces of different hosts agree only "
         "as well as their times of day; trace all ranks, with one -o"});
    return false;
  }

  void EndRollCall() override { roll_call_->Dismiss(); }

  uint64_t ClockNs() override { return TraceClockNs(); }
  int64_t EpochNs() override { return CurrentTrace()->epoch_ns(); }

  void AddOffset(const format::OffsetChunk& offset) override {
    if (TraceWriter* trace = CurrentTrace())
      trace->AddChunk(format::ChunkTag::kOffset, {std::as_bytes(std::span(&offset, 1))});
  }

 private:
  // The child of a fork has a trace of its own, which lacks its parent's communicators.
  bool IsInheritedBy(const TraceWriter* trace) const { return owner_ != nullptr && owner_ != trace; }

  TraceWriter* owner_ = nullptr;
  uint32_t communicators_ = 0;
  RollCall* roll_call_ = nullptr;
};

constinit Tracer tracer;

}  // namespace

mpi::Tracer& MpiTracer() { return tracer; }

// A message whose call is only counted has no time, so these are timed before all others.
void TraceCallsOf(const Module& wrappers) {
  if (wrappers.first_function == kNoFunction) return;
  wrappers_module = &wrappers;
  if (Profiler* profiler = Profiler::Get())
    profiler->controller().PreferTiming(wrappers.first_function,
                                        wrappers.first_function + wrappers.sleds.functions.size());
}

}  // namespace flip::runtime
