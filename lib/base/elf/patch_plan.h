// How to patch a module: what flip-plan-patches tells the runtime and `flip check`.
//
// For a module with sleds, the plan only leads loops past the entry sleds. In one without, a few instructions
// at a function's entry, and at its exits if it is to be timed, move to a stub that has sleds around them.
// From there on the function is like any other. Addresses are link-time addresses, and offsets count from the
// first stub.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/elf/sled_map.h"

namespace flip {

// Takes `count`, `time` or `entries` and the paths of modules, and prints a plan for each. `mend` carries out
// the plan of `entries` in the files themselves.
inline constexpr const char* kPatchPlanner = "flip/flip-plan-patches";

// No stub refers to a higher address.
inline constexpr uint64_t kMaxPatchAddress = uint64_t{1} << 30;

enum class PatchObstacle : uint32_t {
  kNone,
  kTooShort,
  kBranchInside,
  kLoopsToEntry,
  kUndecodable,
  kUnmovable,
  kComputedJumps,
  // The rest only keep a function from being timed.
  kNoRoomAtExit,
  kUnclearExit,
  kNoUnwindEntry,
  kOwnConvention,
  kRestartableSequence,
  kExitsNotPlanned,
};

std::string_view Describe(PatchObstacle obstacle);

struct PatchedFunction {
  SledFunction sleds;
  uint32_t first_hook = 0;  // The entry's. Those of the exits follow.
  uint32_t hook_count = 0;
  PatchObstacle obstacle_to_timing = PatchObstacle::kNone;
};

struct SkippedFunction {
  uint32_t address = 0;
  PatchObstacle obstacle = PatchObstacle::kNone;
};

// A jump or call that is written over the module's code, and leads to a stub.
struct Hook {
  static constexpr size_t kBytes = 5;
  static constexpr uint8_t kCall = 0xe8;
  static constexpr uint8_t kJump = 0xe9;

  uint32_t address = 0;
  uint32_t stub = 0;
  uint8_t opcode = 0;
  std::array<uint8_t, kBytes> original{};
  uint16_t reserved = 0;
};

// A way to a function that can lead straight to its stub, which saves the jump of the hook.
struct Shortcut {
  uint32_t address = 0;
  uint32_t function = 0;  // Its index.
};

// New low bytes for a jump's distance or a jump table's entry, which lead it past an entry sled.
struct Bypass {
  uint32_t address = 0;
  uint32_t bytes = 0;
  uint32_t value = 0;
};

// Stubs start at multiples of this.
inline constexpr size_t kStubBlockBytes = 16;

// A step says which instruction of the module a byte of a stub stands for, as the distance from its block's
// origin, and how far the stub has lowered the stack pointer by then.
inline constexpr uint8_t kStepDistance = 0x3f;
inline constexpr uint8_t kStepBelowWord = 0x40;
inline constexpr uint8_t kStepBelowRedZone = 0x80;

template <template <typename> typename Array>
struct BasicPatchPlan {
  Array<char> error;  // Why the module cannot be patched at all.
  Array<char> build_id;
  Array<PatchedFunction> functions;  // By rising address, as are the next two.
  Array<SkippedFunction> skipped;
  Array<ColdPart> cold_parts;
  Array<Bypass> bypasses;
  Array<Hook> hooks;
  Array<Shortcut> calls;  // Direct calls and tail calls, each as long as a hook.
  Array<Shortcut> slots;  // The pointers that the PLT jumps through.
  Array<Sled> sleds;      // At offsets.
  Array<uint8_t> stubs;
  Array<uint32_t> distances;  // Offsets of 32-bit distances into the module, for stubs at address 0.
  Array<uint32_t> pointers;   // Offsets of 64-bit addresses in the module.
  Array<uint32_t> origins;    // One for each block of `stubs`.
  Array<uint8_t> steps;       // One for each byte of `stubs`.

  void ForEachArray(auto visit) {
    [&](auto&... arrays) { (visit(arrays), ...); }(error, build_id, functions, skipped, cold_parts, bypasses,
                                                   hooks, calls, slots, sleds, stubs, distances, pointers,
                                                   origins, steps);
  }
};

template <typename T>
using ArrayView = std::span<const T>;

struct PatchPlan : BasicPatchPlan<ArrayView> {
  [[nodiscard]] SledMap ToSledMap() const;
};

// In the planner's output each array is its size in bytes, as 64 bits, and its bytes, padded to this.
inline constexpr size_t kPlanAlignment = 8;

// The plans refer to `output`, which must be aligned. Throws Error unless there are `count` of them.
std::vector<PatchPlan> ReadPatchPlans(std::span<const std::byte> output, size_t count);

}  // namespace flip
