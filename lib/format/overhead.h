#pragma once

#include <cstdint>
#include <optional>

namespace flip::format {

// The time of which FLIP's cost is stated as a share: the program's CPU time, or the wall time of one that is
// mostly asleep. Time that it has waited for a core is no sleep. Where that is not known, a program has to be
// much idler to count as asleep.
constexpr uint64_t OverheadBaseNs(uint64_t program_ns, uint64_t wall_ns,
                                  std::optional<uint64_t> ready_ns = {}) {
  const uint64_t unhindered_ns = ready_ns < wall_ns ? wall_ns - ready_ns.value_or(0) : 0;
  return unhindered_ns / (ready_ns ? 2 : 10) > program_ns ? unhindered_ns : program_ns;
}

}  // namespace flip::format
