// What a process file and a trace say about GPUs and other devices. docs/format.md is the specification.
#pragma once

#include <cstdint>

#include "format/records.h"

namespace flip::format {

enum class DeviceApi : uint32_t { kCuda, kOpenMp };

// Numbered from 0 in file order. Strings: the model's name; an identity, which is the same in all processes
// of a host that share the device, or empty if unknown.
struct DeviceRecord {
  static constexpr Tag kTag = Tag::kDevice;
  DeviceApi api;
  uint32_t number;         // As the program knows it.
  uint64_t busy_ns;        // With this process's work. Streams that overlap count once.
  uint64_t busy_error_ns;  // Two standard deviations; 0 if it is measured.
  uint64_t active_ns;      // From the first piece of work to the end of the latest.
};

enum class WorkKind : uint32_t {
  kKernel,
  kCopyToDevice,
  kCopyToHost,
  kCopyOnDevice,  // Or between two devices.
  kCopyOnHost,
  kFill,
  kGraph,  // Only the launch: its kernels, copies and fills have records of their own.
  kWait,
};

enum WorkFlag : uint32_t {
  kInGraph = 1,
  kBlocks = 2,            // The call returns only when the work is done.
  kCountIsEstimated = 4,  // So are the bytes: the graph has changed between launches that were not timed.
};

// Belongs to a thread: what it has asked of a device from one call path. Repeats add up. Strings: a kernel's
// linker name, or else the name of the API's function.
struct DeviceWorkRecord {
  static constexpr Tag kTag = Tag::kDeviceWork;
  uint32_t node;
  uint32_t device;
  WorkKind kind;
  uint32_t flags;  // A set of WorkFlag.
  uint64_t count;
  uint64_t failed;  // Calls that the driver refused. They are in no other figure.
  uint64_t bytes;
  uint64_t timed;             // The part of `count` whose time on the device was recorded.
  uint64_t device_ns;         // Of all `count`; estimated unless all were timed, and unknown if none was.
  uint64_t error_ns;          // Two standard deviations of that.
  uint64_t waiting_ns;        // The host's time in these calls, with kBlocks.
  uint64_t after_one_launch;  // Blocking calls that came after just one kernel since the thread's last.
};

// Belongs to a thread: the samples at `node` that found all of the process's devices idle.
struct DeviceIdleRecord {
  static constexpr Tag kTag = Tag::kDeviceIdle;
  uint32_t node;
  uint32_t reserved;
  uint64_t samples;
  uint64_t weight_ns;
};

struct DeviceLossRecord {
  static constexpr Tag kTag = Tag::kDeviceLoss;
  uint64_t dropped_records;  // Their work is counted, and its time is estimated.
};

// An entry of a trace's chunk of device work.
struct DeviceSpanEntry {
  uint64_t launch_cycles;
  uint64_t begin_cycles;
  uint64_t end_cycles;
  uint64_t bytes;
  uint32_t name;
  uint32_t device;
  uint32_t stream;
  uint32_t tid;  // Of the thread that launched it.
  WorkKind kind;
  uint32_t reserved;
};

}  // namespace flip::format
