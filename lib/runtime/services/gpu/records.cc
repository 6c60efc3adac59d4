#include "runtime/services/gpu/records.h"

#include <algorithm>
#include <cmath>

#include "runtime/services/gpu/collector.h"

namespace flip::runtime::gpu {
namespace {

using format::DeviceWorkRecord;

// Numbers the sums of a thread for its Tallies.
class Figures {
 public:
  enum class Of : uint8_t { kSite, kPart, kIdle, kSettledIdle };

  Figures(DeviceThread& thread, Of table, uint32_t index)
      : tallies_(thread.tallies), next_((uint64_t{index} * 4 + static_cast<uint64_t>(table)) * kMostSums) {}

  // Call it for a record's sums in the same order each time.
  uint64_t SinceReset(uint64_t whole) { return tallies_.Recorded(next_++, whole); }

 private:
  static constexpr uint64_t kMostSums = 8;

  Tallies& tallies_;
  uint64_t next_;
};

DeviceWorkRecord RecordOf(const Site& site) {
  DeviceWorkRecord record{};
  record.node = site.key.node;
  record.device = site.key.device;
  record.kind = site.key.kind;
  record.flags = site.key.flags;
  return record;
}

// So far the record has only the time of the timed work.
void AddUntimedWork(DeviceWorkRecord& record, const Site& site) {
  const uint64_t untimed = record.count - record.timed;
  if (untimed == 0 || record.timed == 0) return;
  const double ns = site.estimate.mean_ns() * static_cast<double>(untimed);
  const double error_ns = site.estimate.ErrorNs(untimed, record.timed);
  record.device_ns += static_cast<uint64_t>(ns);
  record.error_ns = std::max<uint64_t>(static_cast<uint64_t>(error_ns), 1);
  Device& device = *TheCollector().devices()[record.device];
  device.untimed_ns += ns;
  device.untimed_variance += error_ns * error_ns;
}

// After a reset a site may have no timed launch of its own, but it still knows how long they take.
// A single launch would then pass for measured.
void BorrowTimedLaunch(DeviceWorkRecord& record, const Site& site) {
  if (record.timed > 0 || record.count <= 1 || site.seen == 0) return;
  record.timed = 1;
  record.device_ns = site.usual_ns;
}

void AddSite(Site& site, format::RecordSink& sink) {
  Figures figures(*site.thread, Figures::Of::kSite, site.index);
  DeviceWorkRecord record = RecordOf(site);
  // A span may come before its call returns.
  const uint64_t timed = figures.SinceReset(site.timed);
  const uint64_t timed_ns = figures.SinceReset(site.timed_ns);
  const uint64_t after_one_launch = figures.SinceReset(site.after_one_launch);
  record.count = figures.SinceReset(site.count);
  record.failed = figures.SinceReset(site.failed);
  record.bytes = figures.SinceReset(site.bytes);
  record.waiting_ns = CyclesToNs(figures.SinceReset(site.waiting_cycles), NsPerCycle());
  record.after_one_launch = std::min(after_one_launch, record.count);
  record.timed = std::min(timed, record.count);
  site.untimed = record.count - record.timed;
  if (record.count == 0 && record.failed == 0) return;
  if (site.key.kind != WorkKind::kGraph) {
    record.device_ns = timed_ns;
    BorrowTimedLaunch(record, site);
    AddUntimedWork(record, site);
  }
  if (site.lasts_the_call) record.waiting_ns = record.device_ns;
  sink.Add(record, {site.key.name->text});
}

// An untimed launch of a graph is taken to hold what the timed ones did.
void AddPart(Site& part, format::RecordSink& sink) {
  const Site& graph = *reinterpret_cast<const Site*>(part.key.graph);
  Figures figures(*part.thread, Figures::Of::kPart, part.index);
  const uint64_t launches = std::max<uint64_t>(graph.seen, 1);
  const auto in_untimed = [&](uint64_t seen) {
    return seen / launches * graph.untimed + seen % launches * graph.untimed / launches;
  };
  DeviceWorkRecord record = RecordOf(part);
  record.timed = figures.SinceReset(part.timed);
  record.device_ns = figures.SinceReset(part.timed_ns);
  record.count = record.timed + in_untimed(part.seen);
  record.bytes = figures.SinceReset(part.timed_bytes) + in_untimed(part.seen_bytes);
  if (record.count == 0) return;
  if (graph.untimed > 0 && (graph.may_have_changed || part.seen % launches != 0))
    record.flags |= format::kCountIsEstimated;
  BorrowTimedLaunch(record, part);
  AddUntimedWork(record, part);
  sink.Add(record, {part.key.name->text});
}

void AddIdle(const IdleTally& tally, Figures figures, format::RecordSink& sink) {
  const format::DeviceIdleRecord record{tally.node, 0, figures.SinceReset(tally.samples),
                                        figures.SinceReset(tally.weight_ns)};
  if (record.samples > 0) sink.Add(record);
}

void AddDevice(const Device& device, format::RecordSink& sink) {
  const uint64_t first_ns = device.first_ns;
  const uint64_t last_ns =
      std::max({device.timed_end_ns, device.untimed_end_ns.load(), device.latest_launch_ns.load()});
  const uint64_t timed_ns = device.busy_ns - device.busy_at_reset_ns;
  const uint64_t active_ns = std::max(first_ns != 0 && last_ns > first_ns ? last_ns - first_ns : 0, timed_ns);
  const double overlap_ns = device.overlap_share * device.untimed_ns;
  // A burst does not see how it overlaps with the untimed work around it.
  constexpr double kDoubtOfOverlap = 0.25;
  const double error_ns = std::sqrt(device.untimed_variance) + kDoubtOfOverlap * overlap_ns;
  sink.Add(
      format::DeviceRecord{
          .api = device.api,
          .number = device.number,
          .busy_ns = std::min(timed_ns + static_cast<uint64_t>(device.untimed_ns - overlap_ns), active_ns),
          .busy_error_ns = std::max<uint64_t>(static_cast<uint64_t>(error_ns), device.untimed_ns > 0 ? 1 : 0),
          .active_ns = active_ns},
      {device.name, device.identity});
}

}  // namespace

void BeginSnapshot(format::RecordSink& /*sink*/) {
  const Collector* collecting = collector;
  if (collecting == nullptr) return;
  for (Device* device : collecting->devices()) device->untimed_ns = device->untimed_variance = 0;
}

// What hangs on a newer node than the snapshot has must wait for the next.
void AddThreadRecords(ThreadState& thread, uint32_t /*timings*/, uint32_t nodes, format::RecordSink& sink) {
  DeviceThread* own = DeviceThreadOf(thread);
  if (own == nullptr) return;
  for (const auto& [sites, add] : {std::pair(&own->sites, &AddSite), std::pair(&own->parts, &AddPart)}) {
    for (uint32_t i = 0, size = sites->size(); i < size; ++i) {
      if ((*sites)[i].key.node < nodes) add((*sites)[i], sink);
    }
  }
  for (const auto& [idle, table] : {std::pair(&own->idle, Figures::Of::kIdle),
                                    std::pair(&own->settled_idle, Figures::Of::kSettledIdle)}) {
    for (uint32_t i = 0, size = idle->size(); i < size; ++i) {
      if ((*idle)[i].node < nodes) AddIdle((*idle)[i], {*own, table, i}, sink);
    }
  }
}

void AddDeviceRecords(format::RecordSink& sink) {
  const Collector* collecting = collector;
  // The child of a fork knows its parent's devices, whether or not it uses them.
  const ThreadState* user = FirstThread();
  while (user != nullptr && DeviceThreadOf(*user) == nullptr) user = user->next;
  if (collecting == nullptr || user == nullptr) return;
  for (const Device* device : collecting->devices()) AddDevice(*device, sink);
  if (const uint64_t dropped = collecting->dropped()) {
    sink.Add(format::DeviceLossRecord{dropped});
    sink.Add(format::WarningRecord{dropped},
             {"CUPTI has dropped a record of the GPU's work; its time is estimated from the others"});
  }
}

void ResetDevices() {
  Collector* collecting = collector;
  if (collecting == nullptr) return;
  collecting->NoteReset(Cycles());
  for (Device* device : collecting->devices()) {
    device->busy_at_reset_ns = device->busy_ns;
    if (device->first_ns != 0) device->first_ns = collecting->NsAt(Cycles());
  }
}

}  // namespace flip::runtime::gpu
