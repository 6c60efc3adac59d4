#pragma once

#include <cstdint>
#include <vector>

namespace flip::runtime {

struct HelperCall {
  std::vector<const char*> words = {};
  std::vector<const char*> environment = {};
  long file = -1;
  int as_descriptor = 0;  // The number that `file` has in the helper.
};

// Runs one of FLIP's programs to its end, where the profiled program cannot see it: no SIGCHLD, and nothing
// for wait(). Returns its CPU time. Signals must be blocked.
uint64_t RunHelper(HelperCall call);

}  // namespace flip::runtime
