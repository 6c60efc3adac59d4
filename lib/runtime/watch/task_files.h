// What /proc tells about a thread of this process, without disturbing it. It uses no lock, heap or libc.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "format/state_records.h"
#include "runtime/arch/cpu.h"

namespace flip::runtime {

// The time for which the thread has waited for a core, without a wait that is still going on. Empty if the
// kernel does not tell.
std::optional<uint64_t> ReadyNsOf(int tid);

// What the program's epoll sets wait on. Whatever is read of a set, the kernel first lists all of it, and
// holds up its users for over a microsecond a member. So a large one is asked only once. All zeros is the
// initial state.
class EpollSets {
 public:
  format::Cause CauseOf(int tid, int descriptor);

 private:
  struct LargeSet {
    bool is_known;
    int descriptor;
    format::Cause cause;
  };
  std::array<LargeSet, 1021> large_sets_;
};

struct KernelCallOf {
  enum class State : uint8_t { kUnknown, kRunnable, kBlocked };

  explicit KernelCallOf(int tid);

  // It looks at the call's descriptors, so the thread should still be in it.
  [[nodiscard]] format::Cause Cause(EpollSets& epoll_sets) const;

  int tid;
  State state = State::kUnknown;
  // The rest holds for a blocked thread.
  long number = -1;  // Negative outside system calls, as in a page fault.
  std::array<uintptr_t, 6> arguments{};
  Registers registers;  // Only pc and sp.
};

}  // namespace flip::runtime
