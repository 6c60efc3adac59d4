// A run's time by line of source and by inlined function. All of it is sampled.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/run/profile.h"
#include "analysis/run/sources.h"

namespace flip::analysis {

struct SourceTime {
  std::string function;     // The innermost, inlined or not.
  SourceLocation location;  // What is unknown is empty or 0. An inlined function has no line.
  uint64_t samples = 0;
  uint64_t self_ns = 0;
  uint64_t total_ns = 0;     // With what was called or inlined there. It counts recursion once.
  double self_variance = 0;  // In ns squared.

  [[nodiscard]] uint64_t self_error_ns() const;  // Two standard deviations.
};

struct Lines {
  bool known = false;             // False if the profile's samples have no addresses.
  std::vector<SourceTime> lines;  // Their self times add up to those of all functions.
  std::vector<SourceTime> inlined_functions;
  std::vector<std::string> notes;  // What they lack, and why.
};

// Reads the files again, and the debug information of the sampled code. `profile` is what LoadProfile() and
// NameFunctions() made of `path`. Throws Error.
Lines FindLines(const std::string& path, const Profile& profile, Sources& sources);

}  // namespace flip::analysis
