// What a run has asked of GPUs and other devices.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/figures.h"
#include "format/device_records.h"

namespace flip::analysis {

// One process's part of a device.
struct DeviceUser {
  std::optional<uint32_t> rank;
  uint32_t pid = 0;
  uint32_t number = 0;  // Of the device, as this process knows it.
  uint64_t busy_ns = 0;
  uint64_t busy_error_ns = 0;
  uint64_t active_ns = 0;      // From its first piece of work to the end of its last.
  uint64_t begin_unix_ns = 0;  // Of the process.
  uint64_t end_unix_ns = 0;

  auto operator<=>(const DeviceUser&) const = default;
};

struct Device {
  std::string host;
  std::string identity;
  std::string model;
  format::DeviceApi api{};
  std::vector<DeviceUser> users;  // At least one, in order of rank.

  bool operator==(const Device&) const = default;
};

struct WorkFigures {
  uint64_t count = 0;
  uint64_t failed = 0;
  uint64_t bytes = 0;
  uint64_t timed = 0;             // The part of `count` whose time on the device was recorded.
  uint64_t covered = 0;           // The part that `covered_ns` stands for.
  uint64_t covered_ns = 0;        // On the device.
  uint64_t error_ns = 0;          // Two standard deviations of that.
  uint64_t blocking = 0;          // The calls that returned only when the work was done.
  uint64_t waiting_ns = 0;        // The host's time in those.
  uint64_t after_one_launch = 0;  // Those of them that came after just one kernel.
  bool count_is_estimated = false;

  bool operator==(const WorkFigures&) const = default;
};

// The launches, copies or waits of one name from one call path.
struct DeviceWork {
  format::WorkKind kind{};
  std::string symbol;  // A kernel's, or else the name of the interface's function.
  std::vector<FunctionId> path;
  FunctionId caller = kRootFunction;  // The innermost function or region on it that is the program's own.
  WorkFigures figures;

  bool operator==(const DeviceWork&) const = default;
};

// The samples of a function that found all of its process's devices idle.
struct DeviceIdle {
  FunctionId function = kRootFunction;
  FunctionId caller = kRootFunction;  // As in DeviceWork, so perhaps the function itself.
  uint64_t samples = 0;
  uint64_t ns = 0;

  bool operator==(const DeviceIdle&) const = default;
};

struct DeviceUse {
  std::vector<Device> devices;  // In order of their first users. Empty if the run used none.
  std::vector<DeviceWork> work;
  std::vector<DeviceIdle> idle;  // The longest first.
  uint64_t dropped_records = 0;

  bool operator==(const DeviceUse&) const = default;
};

}  // namespace flip::analysis
