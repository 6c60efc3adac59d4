// What a back end tells the service about a device. CUDA's lies in a library of its own, and includes only
// this.
#pragma once

#include <cstdint>
#include <span>

#include "format/device_records.h"

namespace flip::runtime::gpu {

using format::WorkKind;

struct Site;

// What listening to a back end costs the program.
struct Costs {
  uint32_t call_ns;     // Counting one call that asks for work.
  uint32_t wait_ns;     // Counting one that only waits.
  uint32_t record_ns;   // Timing one piece of work.
  uint32_t burst_ns;    // Switching the timing on, and off again.
  uint32_t latency_ns;  // No cost: from a call's beginning to that of its work, on an idle device.
};

// What one call asks of a device.
struct Work {
  // The same pair of these two must always mean the same name. A null name is asked of `name_of`.
  const char* name = nullptr;
  uintptr_t identity = 0;
  const char* (*name_of)(uintptr_t identity) = nullptr;

  WorkKind kind = WorkKind::kKernel;
  uint32_t device = 0;          // From AddDevice().
  uint32_t count = 1;           // More in a batch of copies.
  uint32_t correlation = 0;     // By which its spans will name it.
  uint64_t size = 0;            // Bytes, or a kernel's threads. Work of like size tends to take like time.
  bool blocks = false;          // The call returns only when the work is done,
  bool drains = false;          // and all other work on the device too.
  bool lasts_the_call = false;  // There will be no span: the call's own time is that of the work.
  bool can_be_timed = true;
  bool may_have_changed = false;  // A graph.
};

// A call in progress. The back end keeps it, fills in `work`, and reads `is_timed`.
struct Call {
  Work work;
  bool is_timed = false;  // The service expects its spans.
  Site* site = nullptr;
  uint64_t begin_cycle = 0;
  double weight = 0;
  uint32_t burst = 0;
};

// When a kernel, copy or fill ran, on the back end's clock.
struct Span {
  uint64_t begin_ns;
  uint64_t end_ns;
  uint64_t bytes;
  const char* name;  // Of a kernel.
  uint32_t correlation;
  uint32_t stream;
  WorkKind kind;
};

// The service, as the CUDA back end sees it. All of it may be called from any thread, but not from a signal
// handler.
struct Host {
  // Starts the profiler if need be, and then runs `attach`, whose threads are not the program's.
  void (*start)(void (*attach)());
  uint32_t (*add_device)(format::DeviceApi api, uint32_t number, const char* name, const char* identity,
                         const Costs& costs);
  void (*begin)(Call& call);
  void (*end)(Call& call, bool has_succeeded);
  void (*add_spans)(std::span<const Span> spans, uint64_t now_ns, uint64_t dropped);
  // After a flush. No span follows the last.
  void (*settle)(bool is_last);
  // Says that the GPU's work is not measured, or no longer.
  void (*give_up)(const char* reason);
};

struct CudaBackEnd {
  void (*detach)();  // Lets go of CUPTI, or never takes it.
};

}  // namespace flip::runtime::gpu

extern "C" flip::runtime::gpu::CudaBackEnd flip_cuda_back_end(const flip::runtime::gpu::Host& host);
