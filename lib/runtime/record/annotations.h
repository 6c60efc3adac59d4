// What a thread's stack does not tell: its open regions, and its part in OpenMP.
// The thread keeps these up to date in every tier, so that samples can be placed. All zeros is their initial
// state, so that fresh pages need not be touched.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "runtime/record/call_tree.h"
#include "runtime/record/unwinder.h"

namespace flip::runtime {

class Recorder;
struct Timing;

struct OpenRegion {
  FunctionId label;
  uint32_t literal_size;
  const char* literal;  // Its name, if that cannot change.
  uintptr_t pc;         // Of the code that began it.
  uintptr_t sp;
  uintptr_t frame_sp;  // Of its frame in the recorder. The rest is valid unless this is 0.
  uint64_t begin_cycle;
  uint32_t switches;         // Of recording, when it began.
  uintptr_t outlived_until;  // The return address of the latest call that it has outlived,
  Timing* outlived_timing;   // and its timing inside that call.
};

struct Wait {
  FunctionId label;
  bool timed;
  uintptr_t sp;
};

// A parallel region, as its opener describes it to the team. The opener's frames above `registers` stand
// still until the region ends, so a worker finds the opener's call path only when it needs it.
struct alignas(64) Fork {
  // What libgomp is asked to run.
  struct Body {
    void (*function)(void*);
    void* data;
    const void* runtime;

    bool operator==(const Body&) const = default;
  };

  const Recorder* opener;
  const Timing* timing;  // The opener's innermost.
  Registers registers;
  uint32_t open_regions;
  bool timed;
  uint16_t serial;  // Tells the regions that use this object apart. Never 0.
  std::atomic<bool> running;
  std::atomic<uint16_t> ended_serial;  // Of the latest timed region,
  std::atomic<uint64_t> end_cycle;     // and when that ended.
  // Written only when they change, so that they stay in the workers' caches.
  alignas(64) std::array<Body, 16> bodies;
};

// All that a worker is told about a parallel region, in one word: reading the Fork would miss the cache.
class Ticket {
 public:
  Ticket() = default;
  explicit Ticket(uint64_t word) : word_(word) {}
  Ticket(const Fork& fork, size_t body)
      : word_(uint64_t{fork.serial} << kSerialShift | reinterpret_cast<uintptr_t>(&fork) | body << 1 |
              (fork.timed ? 1 : 0)) {}

  explicit operator bool() const { return word_ != 0; }
  [[nodiscard]] uint64_t word() const { return word_; }
  [[nodiscard]] bool timed() const { return (word_ & 1) != 0; }
  [[nodiscard]] uint16_t serial() const { return word_ >> kSerialShift; }
  [[nodiscard]] const Fork& fork() const {
    return *reinterpret_cast<const Fork*>(word_ & ((uint64_t{1} << kSerialShift) - alignof(Fork)));
  }
  [[nodiscard]] const Fork::Body& body() const { return fork().bodies[word_ % alignof(Fork) >> 1]; }
  [[nodiscard]] bool running() const { return word_ != 0 && fork().running && fork().serial == serial(); }

 private:
  static constexpr unsigned kSerialShift = 48;
  uint64_t word_;
};

// Each depth goes on counting beyond its array.
struct Annotations {
  static constexpr uint32_t kNewTeam = 1U << 31;

  uint32_t region_depth;
  // 0 unless the thread has joined a team that is not timed, and so has no frame. A new number, with
  // kNewTeam, until the recorder has given it the one that all teams with the same openers' path share.
  uint32_t team_number;
  // By the low byte of the depth: a hash of the open regions, with the code that has begun them.
  std::array<uint64_t, 256> region_keys;
  uint32_t joins;
  uint32_t wait_depth;
  uint32_t fork_depth;
  bool at_end_of_team;  // A worker has done its share of `team`.
  bool team_is_timed;   // The recorder has a frame for `team`.
  Ticket team;          // The latest region in which the thread was a worker.
  Timing* idle;

  std::array<OpenRegion, 256> regions;
  std::array<Wait, 256> waits;
  std::array<Fork, 8> forks;
  // By label: the call path of a region's first or latest timed beginning. 0 before the first.
  std::array<NodeIndex, kFirstSledFunction> origins;
  std::array<StackFrame, format::kMaxDepth - 8> logical_frames;

  // Differs whenever these annotations could give the same stack another call path.
  [[nodiscard]] uint64_t Key() const { return (uint64_t{team_number} << 32) + KeyOfRegions(region_depth); }
  [[nodiscard]] uint64_t KeyOfRegions(uint32_t depth) const {
    return depth + region_keys[depth % region_keys.size()];
  }

  // For the region at that index.
  void NoteRegion(uint32_t index, FunctionId label, uintptr_t pc) {
    constexpr unsigned kAddressBits = 48;
    region_keys[(index + 1) % region_keys.size()] =
        (region_keys[index] + pc + (uint64_t{label} << kAddressBits)) * 0xbf58476d1ce4e5b9;
  }

  void JoinTeam(Ticket ticket) {
    team = ticket;
    team_number = ticket && !ticket.timed() ? ++joins | kNewTeam : 0;
  }

  // Whether this thread has opened that region. It does not read the Fork.
  [[nodiscard]] bool Holds(Ticket ticket) const {
    return reinterpret_cast<uintptr_t>(&ticket.fork()) - reinterpret_cast<uintptr_t>(&forks) < sizeof forks;
  }
};

// Set once an OpenMP runtime is known.
inline constinit std::atomic<bool> uses_openmp = false;

}  // namespace flip::runtime
