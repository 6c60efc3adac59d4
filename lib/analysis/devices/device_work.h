// A run's work on devices, summed by kernel and by caller, and how busy it kept them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::analysis {

void AddWork(const WorkFigures& part, WorkFigures& sum);

// Empty if none of it was timed. Work from a path without any time gets the mean of the rest.
std::optional<uint64_t> DeviceTime(const WorkFigures& figures);
inline bool IsMeasured(const WorkFigures& figures) { return figures.timed >= figures.count; }
// Empty also where that mean stands in, since nothing tells how good it is.
std::optional<uint64_t> DeviceTimeError(const WorkFigures& figures);

// Work of one kind and name, or only that of one caller.
struct WorkGroup {
  format::WorkKind kind{};
  std::string symbol;
  std::string name;
  FunctionId caller = kRootFunction;  // That, for all callers.
  WorkFigures figures;
  std::vector<WorkGroup> by_caller;  // Of a kernel; the heaviest first.
};

// Each gives the heaviest first.
std::vector<WorkGroup> Kernels(const Profile& profile);
std::vector<WorkGroup> CopiesByCaller(const Profile& profile);  // With fills.
std::vector<WorkGroup> WaitsByCaller(const Profile& profile);   // With the copies and kernels that block.

WorkFigures SumOf(const std::vector<WorkGroup>& groups);

struct DeviceLoad {
  uint64_t busy_ns = 0;
  uint64_t error_ns = 0;
  uint64_t active_ns = 0;  // From the first piece of work to the end of the last.
  uint64_t run_ns = 0;     // The wall time of its processes.
  bool is_measured = true;
  bool is_shared =
      false;  // By processes that ran at the same time. Their work may overlap, so it is a bound.

  [[nodiscard]] std::optional<double> share() const;
};

DeviceLoad LoadOf(const DeviceUser& user);
DeviceLoad LoadOf(const Device& device);
DeviceLoad LoadOf(const std::vector<Device>& devices);  // Their sum.

}  // namespace flip::analysis
