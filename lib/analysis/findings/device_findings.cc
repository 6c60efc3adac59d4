#include "analysis/findings/device_findings.h"

#include <algorithm>
#include <map>

namespace flip::analysis {
namespace {

// Above this share, a device has little to gain from the host.
constexpr double kWellFed = 0.85;
// Fewer are no habit.
constexpr uint64_t kManyLaunches = 100;

// The caller with the greatest sum, and that sum. `groups` is not empty.
std::pair<FunctionId, uint64_t> LeadingCaller(const std::vector<WorkGroup>& groups,
                                              uint64_t WorkFigures::* figure) {
  std::map<FunctionId, uint64_t> sums;
  for (const WorkGroup& group : groups) AddSaturating(sums[group.caller], group.figures.*figure);
  return *std::ranges::max_element(sums, {}, [](const auto& entry) { return entry.second; });
}

findings::SharedDevices FindSharing(const std::vector<Device>& devices) {
  findings::SharedDevices shared;
  for (const Device& device : devices) {
    if (!LoadOf(device).is_shared) continue;
    if (shared.devices++ == 0 || device.users.size() > shared.most_shared->users.size())
      shared.most_shared = &device;
  }
  return shared;
}

}  // namespace

std::vector<DeviceFinding> DeviceFindings(const Profile& profile) {
  const DeviceUse& use = profile.device_use;
  std::vector<DeviceFinding> found;
  const DeviceLoad load = LoadOf(use.devices);
  const bool starves = load.share() && *load.share() < kWellFed;
  if (load.share()) {
    const bool names_host = starves && !use.idle.empty();
    found.emplace_back(findings::DeviceBusy{load, use.devices.size(),
                                            names_host ? std::optional(use.idle.front()) : std::nullopt});
  }

  const std::vector<WorkGroup> kernels = Kernels(profile);
  const WorkFigures launches = SumOf(kernels);
  const uint64_t kernels_ns = DeviceTime(launches).value_or(0);
  if (kernels_ns > 0)
    found.emplace_back(findings::HeaviestKernel{kernels.front(), kernels_ns, IsMeasured(launches)});

  const std::vector<WorkGroup> waits = WaitsByCaller(profile);
  const WorkFigures waiting = SumOf(waits);
  if (waiting.waiting_ns > 0) {
    const auto [caller, ns] = LeadingCaller(waits, &WorkFigures::waiting_ns);
    found.emplace_back(findings::DeviceWaits{waiting.waiting_ns, caller, ns});
  }
  if (starves && launches.count >= kManyLaunches && waiting.after_one_launch > launches.count / 3) {
    found.emplace_back(
        findings::WaitAfterEachLaunch{std::min(waiting.after_one_launch, launches.count), launches.count,
                                      LeadingCaller(waits, &WorkFigures::after_one_launch).first});
  }

  const std::vector<WorkGroup> copies = CopiesByCaller(profile);
  if (const WorkFigures moved = SumOf(copies); kernels_ns > 0 && DeviceTime(moved) > kernels_ns) {
    found.emplace_back(findings::CopiesOutweighKernels{
        moved, kernels_ns, LeadingCaller(copies, &WorkFigures::covered_ns).first});
  }
  if (const findings::SharedDevices shared = FindSharing(use.devices); shared.devices > 0)
    found.emplace_back(shared);
  return found;
}

}  // namespace flip::analysis
