#include "runtime/services/tool/events.h"

#include <algorithm>

#include "runtime/record/threads/events.h"
#include "runtime/services/tool/delivery.h"
#include "runtime/services/tool/gateway.h"
#include "runtime/services/tool/regions.h"
#include "runtime/services/tool/safety.h"

namespace flip::runtime {
namespace {

using OpenCalls = std::span<const ToolThread::OpenCall>;

constexpr uint64_t kMaxSystemCallCycles = 4000;

// The child of a fork has no frames for the calls that it has inherited, so the stack pointer must tell.
bool IsOver(const ToolThread::OpenCall& call, const CallMirror& mirror, uintptr_t sp) {
  if (call.mirror_size != 0) return call.mirror_size > mirror.unchanged();
  return call.function < kFirstSledFunction || call.sp <= sp;
}

const ToolThread::OpenCall* InnermostFunction(OpenCalls calls) {
  for (size_t i = calls.size(); i-- > 0;) {
    if (calls[i].function >= kFirstSledFunction) return &calls[i];
  }
  return nullptr;
}

// Where the tool has been called before, it can be called again: no walk need go beyond that call.
Stack WalkUpTo(const ToolThread::OpenCall* call, Unwinder& unwinder, Unwinder::Request& request) {
  if (call == nullptr) return unwinder.Walk(request);
  request.stop_at = Functions()[call->function].key;
  const Stack stack = unwinder.Walk(request);
  if (stack.frames.empty()) return stack;
  const StackFrame& last = stack.frames.back();
  if (last.function != request.stop_at || last.cfa - call->sp <= kMaxTrampolineBytes) return stack;
  // That is another call of the function, perhaps by a signal handler.
  request.stop_at = FunctionKey::kRoot;
  return unwinder.Walk(request);
}

[[gnu::noinline]] bool CanCallTool(ThreadState& thread, const News& news, OpenCalls open) {
  const EventSite& site = news.site;
  if (site.kind == EventSite::Kind::kExit)
    return std::ranges::find(open.subspan(news.staying), site.sp, &ToolThread::OpenCall::sp) != open.end();
  if (thread.tid != ThreadId()) return false;  // The child of a vfork.

  Unwinder::Request request{.registers = FLIP_CALLER_REGISTERS(),
                            .pc_is_return_address = true,
                            .own_stack = thread.recorder.stack()};
  if (site.kind == EventSite::Kind::kEnter) {
    const FunctionKey entered = Functions()[site.function].key;
    if (IsAllocatorFunction(entered)) return false;
    if (site.entry != nullptr) request.registers = site.entry->registers;
    if (site.entry == nullptr || !site.entry->in_caller) request.start_after = entered;
  }
  return MayCallLibc(WalkUpTo(InnermostFunction(open.first(news.staying)), *thread.unwinder, request));
}

// Returns whether the tool was called.
bool Deliver(News& news) {
  news.thread = TakeToolThread();
  if (news.thread == nullptr) return false;
  Visit visit(*news.thread);
  news.has_set_up = visit.has_waited();
  if (visit.admitted()) visit.Run(DeliverNews, &news);
  return visit.admitted();
}

}  // namespace

void TellTool(ThreadState& thread, const EventSite& site) {
  Recorder& recorder = thread.recorder;
  if (!IsFollowed(thread) || !recorder.TryAcquire(site.sp)) return;
  CallMirror& mirror = thread.observed.mirror;
  const OpenCalls open = OwnToolThread() != nullptr ? OpenCalls(OwnToolThread()->open) : OpenCalls();
  News news{.site = site, .staying = open.size(), .mirror = mirror.calls(), .first_new = mirror.unchanged()};
  while (news.staying > 0 && IsOver(open[news.staying - 1], mirror, site.sp)) --news.staying;
  if (news.staying == open.size() && std::ranges::none_of(news.mirror.subspan(news.first_new), IsForTool)) {
    mirror.NoteSeen();
    return recorder.Release();
  }

  const uint64_t begin = Cycles();
  if (!CanCallTool(thread, news, open)) {
    ChargeObserver(thread, begin);
    return recorder.Release();
  }
  // Signals are unblocked only after the recorder's release, so that a waiting handler is recorded. That call
  // cannot be timed, so it is charged at the cost of the one that blocks them.
  const uint64_t before_blocking = Cycles();
  const BlockedSignals blocked(SignalsToBlock(!recorder.stack().Contains(site.sp)));
  const uint64_t unblocking_cycles = std::min(Cycles() - before_blocking, kMaxSystemCallCycles);
  if (Deliver(news)) mirror.NoteSeen();
  SkipMeters(thread);
  ChargeObserver(thread, begin - unblocking_cycles, !news.has_set_up);
  recorder.Release();
}

bool IsForTool(const CallMirror::Call& call) {
  return call.recorded && !call.dropped && ToolMayWant(call.frame.timing->function);
}

}  // namespace flip::runtime
