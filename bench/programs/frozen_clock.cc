// Linked with --wrap into programs whose call counts are compared between runs. LAMMPS prints its timings,
// and how many calls it takes to format a number depends on the number.

#include <sys/resource.h>
#include <sys/time.h>

#include <cstdint>

extern "C" {

int __wrap_gettimeofday(timeval* now, void* /*zone*/) {
  *now = {};
  return 0;
}

int __wrap_getrusage(int /*who*/, rusage* usage) {
  *usage = {};
  return 0;
}

// std::chrono::steady_clock::now()
int64_t __wrap__ZNSt6chrono3_V212steady_clock3nowEv() { return 0; }

}  // extern "C"
