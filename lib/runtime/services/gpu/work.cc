#include "runtime/services/gpu/work.h"

#include <algorithm>
#include <bit>

#include "runtime/life/profiler.h"
#include "runtime/os/warnings.h"
#include "runtime/record/recording.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/gpu/collector.h"
#include "runtime/services/regions/regions.h"

namespace flip::runtime::gpu {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
// Work that takes this long is always worth timing.
constexpr uint64_t kLongWorkNs = 1'000'000;

// Bursts may miss a rare site, so it asks for its launches 0, 1, 4, 16 and so on.
Pace::Wish WishOf(const Site& site) {
  if (site.count == 0) return Pace::Wish::kFirst;
  const bool is_due = (site.count & (site.count - 1)) == 0 && std::countr_zero(site.count) % 2 == 0;
  return is_due || site.usual_ns > kLongWorkNs ? Pace::Wish::kIfAffordable : Pace::Wish::kNone;
}

// Untimed work has no spans, so only this guess tells a sample whether the device is busy with it.
void Queue(Device& device, const Call& call, uint64_t now_ns) {
  if (device.first_ns.load(kRelaxed) == 0) device.first_ns.store(now_ns, kRelaxed);
  const double usual_ns =
      static_cast<double>(call.site->usual_ns) * (1 - device.overlap_share.load(kRelaxed));
  const uint64_t queue_end_ns = device.queue_end_ns.load(kRelaxed);
  const uint64_t begin_ns = std::max(queue_end_ns, now_ns + device.costs.latency_ns);
  const uint64_t end_ns = begin_ns + static_cast<uint64_t>(usual_ns);
  device.queue_end_ns.store(end_ns, kRelaxed);
  if (call.is_timed) return;
  if (queue_end_ns < now_ns) device.untimed_begin_ns.store(begin_ns, kRelaxed);
  device.untimed_end_ns.store(end_ns, kRelaxed);
}

void Drain(Device& device, uint64_t now_ns) {
  device.drained_ns.store(now_ns, kRelaxed);
  for (std::atomic<uint64_t>* end_ns : {&device.queue_end_ns, &device.untimed_end_ns})
    end_ns->store(std::min(end_ns->load(kRelaxed), now_ns), kRelaxed);
}

void Choose(ThreadState& thread, Call& call, Pace::Wish wish, std::optional<double> target) {
  thread.spending.control_ns += TheCollector().Choose(call, wish, target, thread.tid);
}

void BeginQueuedWork(ThreadState& thread, Call& call, Device& device) {
  call.begin_cycle = Cycles();
  if (call.work.kind == WorkKind::kWait || !call.work.can_be_timed) return;
  const uint64_t now_ns = TheCollector().NsAt(call.begin_cycle);
  const Pace::Wish wish = WishOf(*call.site);
  if (wish != Pace::Wish::kNone || !device.pace.Skip(call.site->records_per_launch, now_ns))
    Choose(thread, call, wish, Profiler::Get()->controller().target());
  Queue(device, call, now_ns);
}

// The thread does this work itself, so it earns only while it has a core.
[[gnu::noinline]] void ChooseOwnWork(ThreadState& thread, Call& call, Device& device, Pace::Wish wish) {
  constexpr double kLeastShare = 0.05;
  const uint64_t now_ns = call.site->thread->recent_ns = TheCollector().NsAt(call.begin_cycle = Cycles());
  if (device.first_ns == 0) device.first_ns = now_ns;
  std::optional<double> target = Profiler::Get()->controller().target();
  if (target)
    *target *=
        std::clamp(static_cast<double>(thread.last_cpu_ns) / static_cast<double>(now_ns), kLeastShare, 1.0);
  Choose(thread, call, wish, target);
  call.begin_cycle = Cycles();
}

void BeginOwnWork(ThreadState& thread, Call& call, Device& device) {
  DeviceThread& own = *call.site->thread;
  const Pace::Wish wish = WishOf(*call.site);
  if (wish != Pace::Wish::kNone || !device.pace.Skip(1, own.recent_ns))
    ChooseOwnWork(thread, call, device, wish);
  own.is_on_device.store(true, kRelaxed);
  if (own.recent_ns > device.latest_launch_ns.load(kRelaxed))
    device.latest_launch_ns.store(own.recent_ns, kRelaxed);
}

void Begin(ThreadState& thread, Call& call, const Registers& caller) {
  Device& device = *TheCollector().devices()[call.work.device];
  thread.spending.control_ns +=
      call.work.kind == WorkKind::kWait ? device.costs.wait_ns : device.costs.call_ns;
  call.site = SiteOf(thread, call.work, caller);
  if (call.site == nullptr) return WarnOfNoMemory();
  if (call.work.lasts_the_call) return BeginOwnWork(thread, call, device);
  BeginQueuedWork(thread, call, device);
}

bool IsAnyThreadOnDevice() {
  for (const ThreadState* state = FirstThread(); state != nullptr; state = state->next) {
    const DeviceThread* thread = DeviceThreadOf(*state);
    if (thread != nullptr && thread->is_on_device) return true;
  }
  return false;
}

void Count(const Call& call) {
  const Work& work = call.work;
  Site& site = *call.site;
  site.count += work.count;
  site.lasts_the_call = work.lasts_the_call;
  site.may_have_changed = site.may_have_changed || work.may_have_changed;
  if (work.kind != WorkKind::kKernel) site.bytes += work.size;

  uint32_t& kernels = site.thread->kernels_since_wait;
  if (work.lasts_the_call) return;
  if (work.kind == WorkKind::kKernel) ++kernels;
  if (work.kind == WorkKind::kGraph) kernels += 2;  // It is no single launch.
  if (!work.blocks) return;
  if (std::exchange(kernels, 0) == 1) ++site.after_one_launch;
  const uint64_t now = Cycles();
  site.waiting_cycles += now - std::min(now, call.begin_cycle);
  if (work.drains) Drain(*TheCollector().devices()[work.device], TheCollector().NsAt(now));
}

}  // namespace

void WarnOfNoMemory() {
  Warn({"there is no memory for all of the GPU's work, so some is missing; raise `ulimit -v`"});
}

bool StartCollecting() {
  if (!StartIfNeeded()) return false;
  IfMemoryLasts([] {
    if (collector != nullptr) return;
    auto created = std::make_unique<Collector>();
    Collector* none = nullptr;
    if (collector.compare_exchange_strong(none, created.get())) std::ignore = created.release();
  });
  return collector != nullptr;
}

uint32_t AddDevice(format::DeviceApi api, uint32_t number, const char* name, const char* identity,
                   const Costs& costs) {
  uint32_t device = Collector::kMaxDevices;
  IfMemoryLasts([&] { device = TheCollector().AddDevice(api, number, name, identity, costs); });
  return device;
}

void BeginCall(Call& call, const Registers& caller) {
  call.site = nullptr;
  call.is_timed = false;
  if (!IsRecording() || HasSteppedAside() || !Profiler::Get()->patcher().orders().on() ||
      call.work.device >= TheCollector().devices().size())
    return;
  ThreadState* thread = EventThread();
  if (thread != nullptr && thread->status != ThreadState::Status::kScratch)
    IfMemoryLasts([&] { Begin(*thread, call, caller); });
}

void EndCall(Call& call, bool has_succeeded) {
  if (call.site == nullptr) return;
  call.site->thread->is_on_device.store(false, kRelaxed);
  if (!has_succeeded) {
    call.site->failed += call.work.count;
    if (call.is_timed) TheCollector().Cancel(call);
    return;
  }
  const uint64_t end_cycle = call.is_timed && call.work.lasts_the_call ? Cycles() : 0;
  Count(call);
  if (end_cycle != 0) IfMemoryLasts([&] { TheCollector().AddOwnSpan(call, end_cycle, current_thread->tid); });
}

void NoteSample(ThreadState& thread, NodeIndex node, uint64_t weight_ns) {
  const Collector* collecting = collector;
  if (collecting == nullptr || !IsRecording()) return;
  const HostSample sample{Cycles(), weight_ns, node};
  const uint64_t now_ns = collecting->NsAt(sample.cycle);
  const auto has_worked = [](const Device* device) { return device->first_ns != 0; };
  const auto seems_busy = [&](const Device* device) {
    return now_ns >= device->untimed_begin_ns && now_ns < device->untimed_end_ns;
  };
  DeviceThread* own =
      std::ranges::any_of(collecting->devices(), has_worked) ? OwnDeviceThread(thread) : nullptr;
  if (own == nullptr) return;
  own->recent_ns = now_ns;
  if (std::ranges::any_of(collecting->devices(), seems_busy) || IsAnyThreadOnDevice()) return;
  if (!collecting->expects_spans()) return sample.AddTo(own->idle);
  // When there is no room, the device has been at one piece of work for over a minute.
  if (own->samples_put - own->samples_taken == own->open_samples.size()) return;
  own->open_samples[own->samples_put % own->open_samples.size()] = sample;
  ++own->samples_put;
}

}  // namespace flip::runtime::gpu
