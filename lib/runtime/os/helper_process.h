#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace flip::runtime {

struct HelperCall {
  std::vector<const char*> words = {};
  std::vector<const char*> environment = {};
};

struct HelperResult {
  // A shared mapping of its stdout, for ever. The mapping holds a shared flock() on that file, from which a
  // daemon that the helper leaves behind can tell whether it still has a reader.
  std::span<const std::byte> output;
  uint64_t cpu_ns;
};

// Runs one of FLIP's programs to its end, where the profiled program cannot see it: no SIGCHLD, and nothing
// for wait(). Signals must be blocked. Throws Error.
HelperResult RunHelper(HelperCall call);

}  // namespace flip::runtime
