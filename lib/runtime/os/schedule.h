#pragma once

#include <array>
#include <charconv>
#include <optional>

#include "runtime/os/fixed_text.h"
#include "runtime/os/system.h"

namespace flip::runtime {

// How the scheduler has treated a thread of this process so far.
struct Schedule {
  uint64_t running_ns = 0;
  uint64_t ready_ns = 0;  // Without a wait for a core that is still going on.
  uint64_t turns = 0;     // On a core.
};

// Empty if the kernel does not tell. It uses no lock, heap or libc.
inline std::optional<Schedule> ScheduleOf(int tid) {
  std::array<char, 64> buffer;
  const std::string_view line =
      ReadSmallFile(FixedText<64>("/proc/self/task/", tid, "/schedstat").c_str(), buffer);
  Schedule schedule;
  const char* next = line.begin();
  for (uint64_t* number : {&schedule.running_ns, &schedule.ready_ns, &schedule.turns}) {
    if (next < line.end()) next = std::from_chars(next, line.end(), *number).ptr + 1;
  }
  // A kernel that keeps no such figures shows no turns.
  return schedule.turns > 0 ? std::optional(schedule) : std::nullopt;
}

}  // namespace flip::runtime
