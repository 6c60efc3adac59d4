// A job's use of MPI, by function.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::analysis {

// One MPI function, summed over its bindings.
struct MpiCall {
  std::string name;  // In C.
  Calls calls;
  uint64_t ns = 0;  // With the library's internals, and without what it calls back.
  Basis time = Basis::kSampled;
  Spread ns_by_rank;
  std::optional<Traffic> traffic;  // Empty if only samples saw it, and no wrapper.
  std::map<uint32_t, Traffic> by_size_bits;
};

// In order of name.
std::vector<MpiCall> MpiCalls(const Profile& profile);

// The sizes that have a bit width.
constexpr uint64_t LeastBytes(uint32_t size_bits) {
  return size_bits == 0 ? 0 : uint64_t{1} << (size_bits - 1);
}
constexpr uint64_t MostBytes(uint32_t size_bits) {
  return size_bits == 0 ? 0 : 2 * LeastBytes(size_bits) - 1;
}

}  // namespace flip::analysis
