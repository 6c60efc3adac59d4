// What each thread has asked of devices, by call path. A snapshot may read all of it at any time.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "runtime/record/threads/thread_state.h"
#include "runtime/services/gpu/estimate.h"
#include "runtime/services/gpu/interface.h"
#include "runtime/services/gpu/stack_memo.h"

namespace flip::runtime::gpu {

struct DeviceThread;

// Of a kernel or a call. There is one for each text, and it is never freed.
struct Name {
  std::string text;
  std::optional<uint32_t> number_in_trace;
};

// The calls from one path that ask for the same kind of work, or one part of a graph that they launch.
struct Site {
  struct Key {
    Name* name;
    uintptr_t graph;  // Its identity or, for a part, the graph's site.
    NodeIndex node;
    uint32_t device;
    WorkKind kind;
    uint32_t size_class;
    uint32_t flags;

    bool operator==(const Key&) const = default;
    [[nodiscard]] uint64_t Hash() const;
  };

  uint64_t hash;
  Site* next;
  Key key;
  uint32_t index;
  DeviceThread* thread;

  // Its thread writes these.
  uint64_t count = 0;
  uint64_t failed = 0;
  uint64_t bytes = 0;
  uint64_t waiting_cycles = 0;
  uint64_t after_one_launch = 0;
  bool lasts_the_call = false;
  bool may_have_changed = false;

  // The collector writes these.
  uint64_t timed = 0;  // These three leave out a span that a reset has overtaken.
  uint64_t timed_ns = 0;
  uint64_t timed_bytes = 0;
  uint64_t seen = 0;  // These do not.
  uint64_t seen_bytes = 0;
  uint64_t seen_parts = 0;  // Of a graph.
  uint32_t records_per_launch = 1;
  uint64_t usual_ns = 0;
  Estimate estimate{};

  uint64_t untimed = 0;  // The snapshot's.
};

// Null if there is no room.
Site* FindOrAddSite(Table<Site>& sites, const Site::Key& key, DeviceThread& thread);

// The samples at one node that found all devices idle.
struct IdleTally {
  uint64_t hash;
  IdleTally* next;
  NodeIndex node;
  uint64_t samples;
  uint64_t weight_ns;
};

struct HostSample {
  uint64_t cycle;
  uint64_t weight_ns;
  NodeIndex node;

  void AddTo(Table<IdleTally>& tallies) const;
};

// The service's part of a thread's state. It is large, so it lies in fresh pages, and all zeros is its
// initial state.
struct DeviceThread {
  // The thread writes these.
  Table<Site> sites;
  Table<IdleTally> idle;
  uint32_t kernels_since_wait;
  // For work that lasts its call, which is too brief to read the clock for.
  std::atomic<bool> is_on_device;
  uint64_t recent_ns;

  // The collector writes these.
  Table<Site> parts;
  Table<IdleTally> settled_idle;

  // From the thread to the collector: samples that fell while a span was still to come.
  std::atomic<uint32_t> samples_put;
  std::atomic<uint32_t> samples_taken;
  std::array<HostSample, 16384> open_samples;

  // The snapshot's.
  Tallies tallies;

  StackMemo memo;
};

DeviceThread* DeviceThreadOf(const ThreadState& thread);  // Null until the thread needs one.
// For the calling thread, also in its tick's handler. Null if there is no memory.
DeviceThread* OwnDeviceThread(ThreadState& thread);
void ForgetDeviceThread(ThreadState& thread);

// For the calling thread. Null if there is no room.
Site* SiteOf(ThreadState& thread, const Work& work, const Registers& caller);

}  // namespace flip::runtime::gpu
