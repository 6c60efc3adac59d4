// Two runs side by side. Their binaries differ, so functions and call paths are matched by name.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::analysis {

template <typename Value>
using BeforeAndAfter = std::array<Value, 2>;

// A time, and what it rests on.
struct ObservedTime {
  uint64_t ns = 0;
  uint64_t samples = 0;
  uint64_t sampled_cpu_ns = 0;
  uint64_t timed_calls = 0;
  std::optional<Basis> basis;  // Empty if it is not in the run.
  // For the self time of a function whose calls were all timed: its callees' time, which samples split off.
  std::optional<uint64_t> callees_ns;
};

struct MatchedFunction {
  std::string name;
  std::optional<format::Role> role;
  bool ignored = false;
  BeforeAndAfter<bool> ran{};
  BeforeAndAfter<std::optional<Calls>> calls;  // Empty if the run does not mention it.
  BeforeAndAfter<ObservedTime> self;
  BeforeAndAfter<ObservedTime> total;
  // The path whose loop calls it, or one of its callers, over and over. Functions of one loop take turns, and
  // so meet the machine at the same speed.
  std::optional<uint32_t> loop;

  [[nodiscard]] bool waits_for_others() const {
    return role == format::Role::kMpi || role == format::Role::kWaiting;
  }
};

struct MatchedPath {
  uint32_t function = 0;
  uint32_t parent = 0;
  BeforeAndAfter<ObservedTime> total;
};

struct Matching {
  std::vector<MatchedFunction> functions;  // The first stands for the root.
  std::vector<MatchedPath> paths;          // The first is the root, and a parent comes before its children.
};

Matching MatchByName(const Profile& before, const Profile& after, const std::vector<std::string>& ignore);

}  // namespace flip::analysis
