#include "analysis/devices/device_work.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/run/names/device_names.h"

namespace flip::analysis {
namespace {

using format::WorkKind;

uint64_t WholeNs(double ns) { return static_cast<uint64_t>(std::min(ns, 1e19)); }

void AddErrors(uint64_t& sum, uint64_t term) {
  sum = WholeNs(std::hypot(static_cast<double>(sum), static_cast<double>(term)));
}

auto Weight(const WorkGroup& group) {
  return std::pair(DeviceTime(group.figures).value_or(0), group.figures.count);
}

template <typename Wanted>
std::vector<WorkGroup> GroupByCaller(const Profile& profile, Wanted is_wanted) {
  std::map<std::tuple<WorkKind, std::string_view, FunctionId>, WorkFigures> sums;
  for (const DeviceWork& work : profile.device_use.work) {
    if (is_wanted(work)) AddWork(work.figures, sums[{work.kind, work.symbol, work.caller}]);
  }
  std::vector<WorkGroup> groups;
  for (const auto& [key, figures] : sums) {
    const auto& [kind, symbol, caller] = key;
    groups.push_back({kind, std::string(symbol), KernelName(symbol), caller, figures, {}});
  }
  return groups;
}

}  // namespace

void AddWork(const WorkFigures& part, WorkFigures& sum) {
  using Row = WorkFigures;
  for (const auto member : {&Row::count, &Row::failed, &Row::bytes, &Row::timed, &Row::covered,
                            &Row::covered_ns, &Row::blocking, &Row::waiting_ns, &Row::after_one_launch})
    AddSaturating(sum.*member, part.*member);
  AddErrors(sum.error_ns, part.error_ns);
  sum.count_is_estimated |= part.count_is_estimated;
}

std::optional<uint64_t> DeviceTime(const WorkFigures& figures) {
  if (figures.covered == 0) return std::nullopt;
  if (figures.covered >= figures.count) return figures.covered_ns;
  return WholeNs(static_cast<double>(figures.covered_ns) / static_cast<double>(figures.covered) *
                 static_cast<double>(figures.count));
}

std::optional<uint64_t> DeviceTimeError(const WorkFigures& figures) {
  if (figures.covered == 0 || figures.covered < figures.count) return std::nullopt;
  return figures.error_ns;
}

std::vector<WorkGroup> Kernels(const Profile& profile) {
  std::vector<WorkGroup> kernels;
  const auto is_kernel = [](const DeviceWork& work) { return work.kind == WorkKind::kKernel; };
  for (const WorkGroup& part : GroupByCaller(profile, is_kernel)) {
    if (kernels.empty() || kernels.back().symbol != part.symbol)
      kernels.push_back({part.kind, part.symbol, part.name, kRootFunction, {}, {}});
    AddWork(part.figures, kernels.back().figures);
    kernels.back().by_caller.push_back(part);
  }
  for (WorkGroup& kernel : kernels) std::ranges::stable_sort(kernel.by_caller, std::greater{}, Weight);
  std::ranges::stable_sort(kernels, std::greater{}, Weight);
  return kernels;
}

std::vector<WorkGroup> CopiesByCaller(const Profile& profile) {
  std::vector<WorkGroup> copies = GroupByCaller(profile, [](const DeviceWork& work) {
    return work.kind >= WorkKind::kCopyToDevice && work.kind <= WorkKind::kFill;
  });
  std::ranges::stable_sort(copies, std::greater{}, Weight);
  return copies;
}

std::vector<WorkGroup> WaitsByCaller(const Profile& profile) {
  std::vector<WorkGroup> waits =
      GroupByCaller(profile, [](const DeviceWork& work) { return work.figures.blocking > 0; });
  std::ranges::stable_sort(waits, std::greater{},
                           [](const WorkGroup& group) { return group.figures.waiting_ns; });
  return waits;
}

WorkFigures SumOf(const std::vector<WorkGroup>& groups) {
  WorkFigures sum;
  for (const WorkGroup& group : groups) {
    WorkFigures part = group.figures;
    // No group's mean stands in for another's.
    part.covered_ns = DeviceTime(part).value_or(0);
    part.covered = part.count;
    AddWork(part, sum);
  }
  if (sum.timed == 0) sum.covered = 0;
  return sum;
}

std::optional<double> DeviceLoad::share() const {
  if (active_ns == 0 || busy_ns == 0) return std::nullopt;
  return std::min(1.0, static_cast<double>(busy_ns) / static_cast<double>(active_ns));
}

DeviceLoad LoadOf(const DeviceUser& user) {
  return {user.busy_ns, user.busy_error_ns, user.active_ns, user.end_unix_ns - user.begin_unix_ns,
          user.busy_error_ns == 0};
}

DeviceLoad LoadOf(const Device& device) {
  std::vector<DeviceUser> users = device.users;
  std::ranges::sort(users, {}, &DeviceUser::begin_unix_ns);
  DeviceLoad load;
  // Processes that run at the same time share one stretch. Those that follow them have their own.
  uint64_t stretch_ns = 0;
  uint64_t stretch_end_unix_ns = 0;
  for (const DeviceUser& user : users) {
    if (user.begin_unix_ns < stretch_end_unix_ns) {
      load.is_shared = true;
    } else {
      AddSaturating(load.active_ns, std::exchange(stretch_ns, 0));
    }
    stretch_ns = std::max(stretch_ns, user.active_ns);
    const uint64_t known_until_ns = std::max(stretch_end_unix_ns, user.begin_unix_ns);
    stretch_end_unix_ns = std::max(stretch_end_unix_ns, user.end_unix_ns);
    load.run_ns += stretch_end_unix_ns - known_until_ns;
    AddSaturating(load.busy_ns, user.busy_ns);
    AddErrors(load.error_ns, user.busy_error_ns);
  }
  AddSaturating(load.active_ns, stretch_ns);
  load.is_measured = load.error_ns == 0 && !load.is_shared;
  return load;
}

DeviceLoad LoadOf(const std::vector<Device>& devices) {
  DeviceLoad sum;
  for (const Device& device : devices) {
    const DeviceLoad load = LoadOf(device);
    AddSaturating(sum.busy_ns, std::min(load.busy_ns, load.active_ns));
    AddSaturating(sum.active_ns, load.active_ns);
    AddSaturating(sum.run_ns, load.run_ns);
    AddErrors(sum.error_ns, load.error_ns);
    sum.is_measured &= load.is_measured;
    sum.is_shared |= load.is_shared;
  }
  return sum;
}

}  // namespace flip::analysis
