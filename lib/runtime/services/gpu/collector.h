#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/services/gpu/pace.h"
#include "runtime/services/gpu/sites.h"
#include "runtime/services/gpu/timeline.h"

namespace flip::runtime::gpu {

// Never freed. Times are in ns since the collector began, unless they say otherwise.
struct Device {
  format::DeviceApi api;
  uint32_t number;
  std::string name;
  std::string identity;
  Costs costs;
  Pace pace{costs};

  // The launching threads write these. A race between them only blurs a guess.
  std::atomic<uint64_t> first_ns = 0;      // 0 before the first piece of work.
  std::atomic<uint64_t> queue_end_ns = 0;  // If every piece takes its usual time.
  std::atomic<uint64_t> untimed_begin_ns = 0;
  std::atomic<uint64_t> untimed_end_ns = 0;
  std::atomic<uint64_t> drained_ns = 0;
  std::atomic<uint64_t> latest_launch_ns = 0;  // Roughly, and only of work that lasts its call.

  // The collector writes these.
  Timeline timeline{};          // On the back end's clock.
  int64_t clock_offset_ns = 0;  // Added to that, it gives the collector's.
  uint64_t timed_end_ns = 0;
  uint64_t busy_ns = 0;
  double weighted_ns = 0;
  double weighted_overlap_ns = 0;
  std::atomic<double> overlap_share = 0;  // Of untimed work, the part that runs beside other work.

  // The snapshot's.
  uint64_t busy_at_reset_ns = 0;
  double untimed_ns = 0;
  double untimed_variance = 0;
};

// Keeps the devices, and gives each span to the launch that it answers. Its methods lock, so a snapshot or a
// signal handler may use only those that are const. It is never destroyed.
class Collector {
 public:
  static constexpr uint32_t kMaxDevices = 256;

  Collector();
  // For the child of a fork: the same devices, with nothing done yet.
  explicit Collector(std::span<Device* const> inherited);

  // Beyond the limit it gives the last device again.
  uint32_t AddDevice(format::DeviceApi api, uint32_t number, const char* name, const char* identity,
                     const Costs& costs);
  Name& NameFor(std::string_view text);

  // Asks the device's pace, and fills in the call. Returns what timing it costs.
  uint64_t Choose(Call& call, Pace::Wish wish, std::optional<double> target, uint32_t tid);
  // For a timed call whose work will have no span.
  void Cancel(const Call& call);
  void AddOwnSpan(const Call& call, uint64_t end_cycle, uint32_t tid);
  void AddSpans(std::span<const Span> spans, uint64_t now_ns, uint64_t dropped);
  // Judges the samples for which no more spans can come.
  void Settle(bool is_last);
  // From any context.
  void NoteReset(uint64_t cycle) { reset_cycle_ = cycle; }

  [[nodiscard]] std::span<Device* const> devices() const {
    return {devices_.data(), device_count_.load(std::memory_order_acquire)};
  }
  [[nodiscard]] bool expects_spans() const { return open_launches_.load(std::memory_order_relaxed) > 0; }
  [[nodiscard]] uint64_t dropped() const { return dropped_; }
  // Never 0.
  [[nodiscard]] uint64_t NsAt(uint64_t cycle) const {
    const auto cycles = static_cast<double>(static_cast<int64_t>(cycle - origin_cycle_));
    return static_cast<int64_t>(std::max(cycles * ns_per_cycle_, 1.0));
  }

 private:
  struct Launch {
    Site* site;
    uint64_t cycle;
    double weight;
    uint32_t correlation;
    uint32_t burst;
    uint32_t count;
    uint32_t tid;
    bool is_open;  // Samples after it must wait for its span.
    bool is_answered;
  };

  static Launch LaunchOf(const Call& call, uint32_t tid);
  Name& FindName(std::string_view text);
  Launch* FindLaunch(uint32_t correlation, WorkKind kind);
  void Close(Launch& launch);
  void AddToSite(Site& site, const Launch& launch, const Span& span, uint32_t launches) const;
  void Answer(Launch& launch, const Span& span);
  Site* AddToGraph(const Launch& launch, const Span& span);
  void Trace(const Launch& launch, const Span& span, Name& name);
  void FlushTrace();
  void SettleUpTo(uint64_t horizon_ns);

  Mutex mutex_;
  uint64_t origin_cycle_;
  double ns_per_cycle_;
  std::array<Device*, kMaxDevices> devices_{};
  std::atomic<uint32_t> device_count_ = 0;
  std::unordered_map<std::string_view, Name*> names_;
  std::deque<Launch> launches_;  // By correlation. Answered ones stay, since more spans may follow.
  size_t first_open_ = 0;        // None before it is.
  std::atomic<uint32_t> open_launches_ = 0;
  std::atomic<uint64_t> dropped_ = 0;
  std::atomic<uint64_t> reset_cycle_ = 0;
  uint32_t traced_names_ = 0;
  std::vector<format::DeviceSpanEntry> untraced_;
};

// Null until a back end has started.
inline constinit std::atomic<Collector*> collector = nullptr;
inline Collector& TheCollector() { return *collector.load(std::memory_order_acquire); }

}  // namespace flip::runtime::gpu
