#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/metric_plan.h"
#include "runtime/arch/cpu.h"

struct perf_event_mmap_page;

namespace flip::runtime {

// Where a thread stood when one of its counters had counted a period.
struct EventSample {
  uint64_t counter_id;
  Registers registers;
  std::span<const uintptr_t> stack;  // A copy, from the stack pointer on.
};

// The kernel's buffer for a thread's samples of events. It fills without a signal, so no system call is
// interrupted, and what does not fit is lost. All zeros is one that is not mapped. Safe at any sled.
class EventRing {
 public:
  static constexpr size_t kBytes = 256 << 10;
  static constexpr uint32_t kCapacity = kBytes / (MetricPlan::kStackCopyBytes + 128);
  using StackCopy = std::array<uintptr_t, MetricPlan::kStackCopyBytes / sizeof(uintptr_t)>;

  // Has the samples of this counter come here. Returns whether they will.
  bool Attach(long descriptor);
  void Unmap();

  [[nodiscard]] bool empty() const;
  // Takes the oldest sample, whose stack then lies in `copy`. Returns false if there is none.
  bool Take(EventSample& sample, StackCopy& copy);
  void Clear();

 private:
  [[nodiscard]] uint64_t Head() const;
  [[nodiscard]] uint64_t WordAt(uint64_t position) const;

  perf_event_mmap_page* page_;
  const uint64_t* words_;
  long descriptor_;
};

}  // namespace flip::runtime
