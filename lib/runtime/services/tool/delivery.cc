#include "runtime/services/tool/delivery.h"

#include <cerrno>
#include <new>

#include "runtime/os/warnings.h"
#include "runtime/services/tool/events.h"
#include "runtime/services/tool/gateway.h"
#include "runtime/services/tool/regions.h"

namespace flip::runtime {
namespace {

constinit flip_tool tool{};
constinit pthread_key_t end_key = 0;
constinit std::atomic<void (*)()> first_event_step = nullptr;
constinit std::atomic<uint32_t> next_thread_id = 0;
constinit bool is_forked = false;
constinit Once fork_announcement{};
constinit flip_tool_thread* survivor = nullptr;

template <typename... Parameters, typename... Arguments>
void Call(void (*function)(Parameters...), Arguments... arguments) noexcept {
  if (function != nullptr) function(arguments...);
}

// The tool's I/O must not become a point at which the program's thread is cancelled.
class ProgramsLibcState {
 public:
  ProgramsLibcState() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  ProgramsLibcState(const ProgramsLibcState&) = delete;
  ProgramsLibcState& operator=(const ProgramsLibcState&) = delete;
  ~ProgramsLibcState() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

// Tells the tool, once, that this process is the child of a fork. Returns whether it had yet to hear.
bool AnnounceFork() {
  if (!is_forked || fork_announcement.done()) return false;
  fork_announcement.Run([] { Call(tool.process_forked, survivor); });
  return true;
}

template <typename Step>
bool HasMemoryFor(Step step) {
  try {
    step();
    return true;
  } catch (const std::bad_alloc&) {
    WarnLater({"no memory for the tool's regions, so it misses some calls; raise `ulimit -v`"});
    return false;
  }
}

// Null if the tool does not want it.
flip_tool_region* RegionOf(FunctionId function, News& news) {
  ToolRegion& region = tool_regions[function];
  news.has_set_up = news.has_set_up || !region.registration.done();
  const bool is_registered = region.registration.Run([&]() noexcept {
    region.wanted = HasMemoryFor([&] { DescribeRegion(function, region.shown); }) &&
                    (tool.region_registered == nullptr || tool.region_registered(&region.shown) != 0);
  });
  if (!is_registered || !region.wanted) return nullptr;
  if (const void* address = AddressOf(function); address != region.shown.address)
    region.shown.address = address;
  return &region.shown;
}

void Send(void (*function)(const flip_tool_event*), ToolThread& thread, uint32_t flags) {
  const flip_tool_event event{.region = thread.open.back().region,
                              .thread = &thread.shown,
                              .call_site = thread.open.back().call_site,
                              .depth = static_cast<uint32_t>(thread.open.size() - 1),
                              .flags = flags};
  Call(function, &event);
}

void Exit(ToolThread& thread, uint32_t flags) {
  Send(tool.exit, thread, flags);
  thread.open.pop_back();
}

void Enter(News& news, size_t index) {
  const CallMirror::Call& call = news.mirror[index];
  const EntryRegisters* entry = call.frame.sp == news.site.sp ? news.site.entry : nullptr;
  const ToolThread::OpenCall open{.region = RegionOf(call.frame.timing->function, news),
                                  .call_site = entry != nullptr && entry->in_caller
                                                   ? reinterpret_cast<void*>(entry->registers.pc)
                                                   : nullptr,
                                  .sp = call.frame.sp,
                                  .function = call.frame.timing->function,
                                  .mirror_size = static_cast<uint32_t>(index + 1)};
  if (open.region == nullptr || !HasMemoryFor([&] { news.thread->open.push_back(open); })) return;
  Send(tool.enter, *news.thread, call.resumed ? FLIP_TOOL_RESUMED : 0);
  if (first_event_step.load(std::memory_order_relaxed) != nullptr) Call(first_event_step.exchange(nullptr));
}

bool IsEndedBy(const ToolThread::OpenCall& call, const EventSite& site) {
  if (call.function < kFirstSledFunction)
    return site.kind == EventSite::Kind::kLabel && call.mirror_size != 0;
  return site.kind == EventSite::Kind::kExit && call.sp == site.sp;
}

void Begin(ToolThread& thread) {
  thread.begun = true;
  thread.shown = {.id = next_thread_id++, .tid = ThreadId(), .data = nullptr};
  pthread_setspecific(end_key, &thread);
  Call(tool.thread_begin, &thread.shown);
}

void End(ToolThread& thread, uint32_t flags) {
  if (!thread.begun) return;
  while (!thread.open.empty()) Exit(thread, FLIP_TOOL_INFERRED | flags);
  Call(tool.thread_end, &thread.shown);
  thread.begun = false;
}

}  // namespace

void StartDelivery(const flip_tool& definition, pthread_key_t thread_key, void (*on_first_event)()) {
  tool = definition;
  end_key = thread_key;
  first_event_step = on_first_event;
}

void DeliverNews(void* argument) {
  const ProgramsLibcState kept;
  News& news = *static_cast<News*>(argument);
  ToolThread& thread = *news.thread;
  if (AnnounceFork() || !thread.begun) news.has_set_up = true;
  if (!thread.begun) Begin(thread);
  while (thread.open.size() > news.staying)
    Exit(thread, IsEndedBy(thread.open.back(), news.site) ? 0 : FLIP_TOOL_INFERRED);
  for (size_t i = news.first_new; i < news.mirror.size(); ++i) {
    if (IsForTool(news.mirror[i])) Enter(news, i);
  }
}

void DeliverThreadEnd(void* thread) {
  const ProgramsLibcState kept;
  AnnounceFork();
  End(*static_cast<ToolThread*>(thread), 0);
}

void DeliverProcessEnd(void* thread) {
  const ProgramsLibcState kept;
  AnnounceFork();
  for (ToolThread* other = FirstToolThread(); other != nullptr; other = other->next) {
    if (other == thread) continue;
    if (other->admitted) {
      Warn({"a thread was still in the tool when the process ended, so the tool has not seen its end"});
    } else {
      End(*other, FLIP_TOOL_OTHER_THREAD);
    }
  }
  End(*static_cast<ToolThread*>(thread), 0);
  Call(tool.process_end);
}

void NoteFork() {
  is_forked = true;
  fork_announcement.Reset();
  ToolThread* thread = OwnToolThread();
  survivor = thread != nullptr && thread->begun ? &thread->shown : nullptr;
  if (thread == nullptr) return;
  thread->shown.tid = ThreadId();
  for (ToolThread::OpenCall& call : thread->open) call.mirror_size = 0;
}

}  // namespace flip::runtime
