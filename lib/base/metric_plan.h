// What flip-papi makes of FLIP_METRICS. It lies in memory that flip-papi shares with the profiled program.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace flip {

// A reading is a row of words: what read() gives for each group of kernel counters, then the sockets' counts.
struct MetricPlan {
  static constexpr uint32_t kMaxMetrics = 32;
  static constexpr uint32_t kMaxCounters = 32;
  static constexpr uint32_t kMaxGroups = 12;
  // A group's words: the number of its counters, two times in nanoseconds, and the counts.
  static constexpr uint32_t kEnabledWord = 1;
  static constexpr uint32_t kRunningWord = 2;
  static constexpr uint32_t kFirstCountWord = 3;
  static constexpr uint32_t kMaxWords = kMaxGroups * kFirstCountWord + kMaxCounters + kMaxMetrics;

  // What a sample of a counter holds. The registers are the frame pointer, any link register, the stack
  // pointer and the pc, as perf numbers them.
  static constexpr uint32_t kStackCopyBytes = 4096;
#if defined(__x86_64__)
  static constexpr uint64_t kSampledRegisters = uint64_t{0b111} << 6;
#else
  static constexpr uint64_t kSampledRegisters = uint64_t{0b1111} << 29;
#endif

  using Text = std::array<char, 256>;                  // Ends with NUL.
  using CounterAttributes = std::array<uint64_t, 32>;  // A perf_event_attr.

  // Counters that the kernel starts and stops together.
  struct Group {
    uint32_t first_counter;
    uint32_t counters;
    uint32_t first_word;
    bool is_software = false;
    // On a processor with several kinds of cores, the type of the one PMU that counts it; otherwise 0.
    uint32_t core_kind = 0;
  };

  // The events between two samples of a counter. Both are 0 for one that is not sampled.
  struct Sampling {
    uint64_t first_period = 0;
    uint64_t least_period = 0;

    bool operator==(const Sampling&) const = default;
  };

  struct Metric {
    Text name;
    Text unit;
    Text why_unavailable;  // Empty if it starts.
    Text what_it_lacks;    // Empty if it counts all that its name says.
    bool counts_time;
    bool takes_turns;  // Its group does not fit into the processor together with the others.
    bool whole_socket;
    std::array<double, kMaxWords> weights;  // Its value is the weighted sum of a reading's words.
  };

  [[nodiscard]] std::span<const Metric> metrics() const { return {all_metrics.data(), metric_count}; }
  [[nodiscard]] std::span<const Group> groups() const { return {all_groups.data(), group_count}; }
  [[nodiscard]] uint32_t words() const { return first_socket_word + socket_count; }

  bool finished;
  std::array<char, 512> error;  // If not empty, the setting is bad and the rest is void.
  uint64_t planning_ns;         // flip-papi's CPU time.
  uint32_t metric_count;
  uint32_t group_count;
  uint32_t counter_count;
  uint32_t first_socket_word;
  uint32_t socket_count;
  std::array<Group, kMaxGroups> all_groups;

  // flip-papi keeps these up to date for as long as a process maps the plan.
  std::array<std::atomic<uint64_t>, kMaxMetrics> socket_counts;
  std::atomic<uint64_t> polled_at_ns;  // On the monotonic clock.
  std::atomic<uint64_t> polling_ns;    // CPU time.

  std::array<CounterAttributes, kMaxCounters> counters;
  std::array<Sampling, kMaxCounters> sampling;
  std::array<Metric, kMaxMetrics> all_metrics;
};

// Below the directory of libflip.so.
inline constexpr const char* kPapiHelper = "flip/flip-papi";

}  // namespace flip
