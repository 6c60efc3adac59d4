#include "runtime/services/gpu/collector.h"

#include <algorithm>
#include <mutex>

#include "runtime/os/clock.h"
#include "runtime/services/trace/trace.h"

namespace flip::runtime::gpu {
namespace {

constexpr size_t kMaxLaunches = size_t{1} << 18;
// A span that has not come this long after its device was drained is lost.
constexpr uint64_t kLatestSpanNs = 2'000'000'000;
constexpr size_t kSpansPerChunk = 2048;

// Correlations wrap around.
bool IsBefore(uint32_t a, uint32_t b) { return static_cast<int32_t>(a - b) < 0; }

bool AddChunk(TraceWriter& trace, format::ChunkTag tag, std::span<const std::byte> body) {
  if (trace.AddChunk(tag, {body})) return true;
  trace.Flush();
  return trace.AddChunk(tag, {body});
}

const char* NameOfPart(const Span& span) {
  if (span.name != nullptr) return span.name;
  return span.kind == WorkKind::kFill ? "fill in a graph" : "copy in a graph";
}

}  // namespace

// Only differences of nearby times matter, so the clock's rate may stay as it is now.
Collector::Collector() : origin_cycle_(Cycles()), ns_per_cycle_(NsPerCycle()) {}

Collector::Collector(std::span<Device* const> inherited) : Collector() {
  for (const Device* device : inherited)
    AddDevice(device->api, device->number, device->name.c_str(), device->identity.c_str(), device->costs);
}

uint32_t Collector::AddDevice(format::DeviceApi api, uint32_t number, const char* name, const char* identity,
                              const Costs& costs) {
  const std::lock_guard lock(mutex_);
  const uint32_t index = device_count_;
  if (index == kMaxDevices) return index - 1;
  devices_[index] =
      new Device{.api = api, .number = number, .name = name, .identity = identity, .costs = costs};
  device_count_ = index + 1;
  return index;
}

Name& Collector::NameFor(std::string_view text) {
  const std::lock_guard lock(mutex_);
  return FindName(text);
}

Name& Collector::FindName(std::string_view text) {
  if (text.empty()) text = "(unnamed)";
  if (const auto known = names_.find(text); known != names_.end()) return *known->second;
  auto* name = new Name{std::string(text), std::nullopt};
  names_[name->text] = name;
  return *name;
}

Collector::Launch Collector::LaunchOf(const Call& call, uint32_t tid) {
  return {call.site,  call.begin_cycle, call.weight, call.work.correlation,
          call.burst, call.work.count,  tid,         true,
          false};
}

uint64_t Collector::Choose(Call& call, Pace::Wish wish, std::optional<double> target, uint32_t tid) {
  const std::lock_guard lock(mutex_);
  const std::optional<Pace::Choice> choice = devices_[call.work.device]->pace.Choose(
      wish, call.site->records_per_launch, NsAt(call.begin_cycle), target);
  if (!choice) return 0;
  call.is_timed = true;
  call.weight = choice->weight;
  call.burst = choice->burst;
  ++open_launches_;
  if (call.work.lasts_the_call) return choice->cost_ns;

  if (launches_.size() == kMaxLaunches) {
    Close(launches_.front());
    launches_.pop_front();
    first_open_ -= std::min<size_t>(first_open_, 1);
  }
  auto place = launches_.end();
  while (place != launches_.begin() && IsBefore(call.work.correlation, place[-1].correlation)) --place;
  first_open_ = std::min<size_t>(first_open_, place - launches_.begin());
  launches_.insert(place, LaunchOf(call, tid));
  return choice->cost_ns;
}

// One call may ask for several pieces of work, and one piece may have several spans.
Collector::Launch* Collector::FindLaunch(uint32_t correlation, WorkKind kind) {
  const auto fit = [&](const Launch& launch) {
    return (launch.site->key.kind == kind ? 2 : 0) + (launch.is_open ? 1 : 0);
  };
  const auto same = std::ranges::equal_range(launches_, correlation, IsBefore, &Launch::correlation);
  return same.empty() ? nullptr : &*std::ranges::max_element(same, {}, fit);
}

void Collector::Close(Launch& launch) {
  if (std::exchange(launch.is_open, false)) --open_launches_;
}

void Collector::Cancel(const Call& call) {
  const std::lock_guard lock(mutex_);
  if (call.work.lasts_the_call) {
    --open_launches_;
  } else if (Launch* launch = FindLaunch(call.work.correlation, call.work.kind)) {
    Close(*launch);
  }
}

void Collector::AddOwnSpan(const Call& call, uint64_t end_cycle, uint32_t tid) {
  const std::lock_guard lock(mutex_);
  Launch launch = LaunchOf(call, tid);
  const uint64_t begin_ns = NsAt(call.begin_cycle);
  const bool has_bytes = call.work.kind != WorkKind::kKernel;
  Answer(launch, {.begin_ns = begin_ns,
                  .end_ns = std::max(begin_ns, NsAt(end_cycle)),
                  .bytes = has_bytes ? call.work.size : 0,
                  .name = nullptr,
                  .correlation = 0,
                  .stream = tid,
                  .kind = call.work.kind});
  FlushTrace();
  if (open_launches_ == 0) SettleUpTo(UINT64_MAX);
}

void Collector::AddSpans(std::span<const Span> spans, uint64_t now_ns, uint64_t dropped) {
  const auto offset_ns = static_cast<int64_t>(NsAt(Cycles()) - now_ns);
  const std::lock_guard lock(mutex_);
  dropped_ += dropped;
  for (const Span& span : spans) {
    // Another thread's burst may have caught an untimed launch.
    Launch* launch = FindLaunch(span.correlation, span.kind);
    if (launch == nullptr) continue;
    devices_[launch->site->key.device]->clock_offset_ns = offset_ns;
    Answer(*launch, span);
  }
  FlushTrace();
}

void Collector::AddToSite(Site& site, const Launch& launch, const Span& span, uint32_t launches) const {
  site.estimate.Add(span.end_ns - span.begin_ns, launches, launch.weight, launch.burst);
  site.usual_ns = static_cast<uint64_t>(site.estimate.mean_ns());
  site.seen_bytes += span.bytes;
  site.seen += launches;
  if (launch.cycle < reset_cycle_) return;
  site.timed_ns += span.end_ns - span.begin_ns;
  site.timed_bytes += span.bytes;
  site.timed += launches;
}

void Collector::Answer(Launch& launch, const Span& span) {
  Site& site = *launch.site;
  const uint64_t ns = span.end_ns - span.begin_ns;
  const uint32_t launches = std::exchange(launch.is_answered, true) ? 0 : launch.count;
  AddToSite(site, launch, span, launches);
  const Site* named = site.key.kind == WorkKind::kGraph ? AddToGraph(launch, span) : &site;
  if (named != nullptr) Trace(launch, span, *named->key.name);

  Device& device = *devices_[site.key.device];
  const Timeline::Added added = device.timeline.Add(span.begin_ns, span.end_ns, launch.weight);
  if (launch.cycle >= reset_cycle_) device.busy_ns += added.new_time;
  device.weighted_ns += launch.weight * static_cast<double>(ns);
  device.weighted_overlap_ns += added.weighted_overlap;
  if (device.weighted_ns > 0)
    device.overlap_share = std::min(device.weighted_overlap_ns / device.weighted_ns, 1.0);
  device.timed_end_ns = std::max<int64_t>(device.timed_end_ns, span.end_ns + device.clock_offset_ns);
  Close(launch);
}

// Only its spans tell what a graph holds.
Site* Collector::AddToGraph(const Launch& launch, const Span& span) {
  Site& graph = *launch.site;
  graph.records_per_launch = std::max<uint64_t>(++graph.seen_parts / graph.seen, 1);
  Site* part = FindOrAddSite(graph.thread->parts,
                             {.name = &FindName(NameOfPart(span)),
                              .graph = reinterpret_cast<uintptr_t>(&graph),
                              .node = graph.key.node,
                              .device = graph.key.device,
                              .kind = span.kind,
                              .size_class = 0,
                              .flags = format::kInGraph},
                             *graph.thread);
  if (part != nullptr) AddToSite(*part, launch, span, 1);
  return part;
}

void Collector::Trace(const Launch& launch, const Span& span, Name& name) {
  TraceWriter* trace = CurrentTrace();
  if (trace == nullptr) return;
  if (!name.number_in_trace) {
    if (!AddChunk(*trace, format::ChunkTag::kDeviceName, std::as_bytes(std::span(name.text)))) return;
    name.number_in_trace = traced_names_++;
  }
  const int64_t offset_ns = devices_[launch.site->key.device]->clock_offset_ns;
  const auto cycle_at = [&](uint64_t ns) -> uint64_t {
    const auto own_ns = static_cast<double>(static_cast<int64_t>(ns + offset_ns));
    return origin_cycle_ + static_cast<int64_t>(own_ns / ns_per_cycle_);
  };
  untraced_.push_back({launch.cycle, cycle_at(span.begin_ns), cycle_at(span.end_ns), span.bytes,
                       *name.number_in_trace, launch.site->key.device, span.stream, launch.tid, span.kind,
                       0});
  if (untraced_.size() == kSpansPerChunk) FlushTrace();
}

void Collector::FlushTrace() {
  if (untraced_.empty()) return;
  if (TraceWriter* trace = CurrentTrace())
    AddChunk(*trace, format::ChunkTag::kDeviceSpans, std::as_bytes(std::span(untraced_)));
  untraced_.clear();
}

void Collector::Settle(bool is_last) {
  const std::lock_guard lock(mutex_);
  const uint64_t now_ns = NsAt(Cycles());
  for (; first_open_ < launches_.size(); ++first_open_) {
    Launch& launch = launches_[first_open_];
    const uint64_t launch_ns = NsAt(launch.cycle);
    const bool is_lost =
        devices_[launch.site->key.device]->drained_ns > launch_ns && now_ns > launch_ns + kLatestSpanNs;
    if (launch.is_open && !is_lost && !is_last) return SettleUpTo(launch_ns);
    Close(launch);
  }
  SettleUpTo(now_ns);
}

void Collector::SettleUpTo(uint64_t horizon_ns) {
  for (const ThreadState* state = FirstThread(); state != nullptr; state = state->next) {
    DeviceThread* thread = DeviceThreadOf(*state);
    for (; thread != nullptr && thread->samples_taken != thread->samples_put; ++thread->samples_taken) {
      const HostSample& sample = thread->open_samples[thread->samples_taken % thread->open_samples.size()];
      const uint64_t ns = NsAt(sample.cycle);
      if (ns >= horizon_ns) break;
      const auto was_busy = [&](const Device* device) {
        return device->timeline.Covers(ns - device->clock_offset_ns);
      };
      if (std::ranges::none_of(devices(), was_busy)) sample.AddTo(thread->settled_idle);
    }
  }
}

}  // namespace flip::runtime::gpu
