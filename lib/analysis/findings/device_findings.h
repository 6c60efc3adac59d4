// What stands out in a run's use of GPUs.
#pragma once

#include <variant>
#include <vector>

#include "analysis/devices/device_work.h"

namespace flip::analysis {
namespace findings {

struct DeviceBusy {
  DeviceLoad load;
  size_t devices = 0;
  std::optional<DeviceIdle> while_idle;  // What ran longest meanwhile, if the idle time matters.
};

struct HeaviestKernel {
  WorkGroup kernel;
  uint64_t all_kernels_ns = 0;
  bool all_are_measured = false;
};

struct DeviceWaits {
  uint64_t ns = 0;
  FunctionId caller = 0;  // The one that waited longest.
  uint64_t caller_ns = 0;
};

struct WaitAfterEachLaunch {
  uint64_t waits = 0;
  uint64_t launches = 0;
  FunctionId caller = 0;  // With the most of those waits.
};

struct CopiesOutweighKernels {
  WorkFigures copies;
  uint64_t kernels_ns = 0;
  FunctionId caller = 0;  // With the longest copies.
};

struct SharedDevices {
  size_t devices = 0;
  const Device* most_shared = nullptr;
};

}  // namespace findings

using DeviceFinding =
    std::variant<findings::DeviceBusy, findings::HeaviestKernel, findings::DeviceWaits,
                 findings::WaitAfterEachLaunch, findings::CopiesOutweighKernels, findings::SharedDevices>;

// In the order to show them. `profile` must outlive the result.
std::vector<DeviceFinding> DeviceFindings(const Profile& profile);

}  // namespace flip::analysis
