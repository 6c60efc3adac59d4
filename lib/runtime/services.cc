// The table of services. Hooks are called in its order, and a service may use an earlier one through that
// one's services/NAME/NAME.h. The build reads the rows too, and adds their folders.
// Hooks run before constructors and after destructors, so a service's globals must have neither.
#include <array>

#include "runtime/life/loading/module_events.h"

#define SERVICE(name)              \
  [] {                             \
    extern Service name##_service; \
    return &name##_service;        \
  }()

namespace flip::runtime {

constexpr std::array kTable = {
    SERVICE(metrics),  // PAPI's and perf's events
    SERVICE(regions),  // Regions and phases, and the labels of OpenMP's waits
    SERVICE(ranges),   // NVTX's and Kokkos's annotations as regions
    SERVICE(trace),    // --trace
    SERVICE(mpi),      // Ranks, and wrappers for MPI's calls
    SERVICE(gpu),      // Kernels, copies and waits, through CUPTI and OMPT
    SERVICE(openmp),   // Parallel regions and waits
    SERVICE(tool),     // --tool
    SERVICE(live),     // `flip ctl`, `flip top` and the API's controls
    SERVICE(binary),   // The check of entry sleds, and --patch-binary
    SERVICE(python),   // The interpreter's frames as one
    SERVICE(stress),   // FLIP_STRESS
};

std::span<Service* const> TableOfServices() { return kTable; }

}  // namespace flip::runtime
