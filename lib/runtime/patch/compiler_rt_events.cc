#include "runtime/patch/compiler_rt_events.h"

#include <array>
#include <atomic>

#include "runtime/record/threads/events.h"

namespace flip::runtime {
namespace {

// Other processors' sleds push registers that no unwind table mentions.
constexpr bool kSledsCanBeUnwound = kPushedByCall > 0;

enum Event { kEntry, kExit, kTailExit, kEntryWithArgument };

constinit std::array<std::span<const FunctionId>, kMaxXRayObjects> functions_by_object;

// Each trampoline has a frame size of its own, which differs between versions of compiler-rt. So the distance
// from an exit's handler frame to its entry's is learnt from the first exit that matches the innermost call.
constexpr intptr_t kNotLearnt = INTPTR_MIN;
constinit std::array<std::atomic<intptr_t>, 2> exit_distances{kNotLearnt, kNotLearnt};

FunctionId FunctionOf(uint32_t id) {
  const std::span<const FunctionId> functions = functions_by_object[id >> kXRayFunctionBits];
  const uint32_t index = id & ((1U << kXRayFunctionBits) - 1);
  return index < functions.size() ? functions[index] : kNoFunction;
}

void Exit(ThreadState& thread, FunctionId function, uintptr_t sp, std::atomic<intptr_t>& distance) {
  if (distance.load(std::memory_order_relaxed) == kNotLearnt) {
    if (!thread.recorder.TryAcquire(sp)) return;
    const Recorder::Frame frame = thread.recorder.innermost_frame();
    thread.recorder.Release();
    const auto candidate = static_cast<intptr_t>(frame.sp - sp);
    if (frame.timing->function != function || candidate < -kMaxTrampolineBytes ||
        candidate > kMaxTrampolineBytes)
      return;
    distance = candidate;
  }
  OnExit(thread, sp + distance.load(std::memory_order_relaxed));
}

}  // namespace

void SetXRayFunctions(int32_t object, std::span<const FunctionId> functions) {
  functions_by_object[object] = functions;
}

void HandleXRayEvent(int32_t id, int event) {
  ThreadState* thread = EventThread();
  if (thread == nullptr) return;
  const bool is_probe = thread->status.load(std::memory_order_relaxed) == ThreadState::Status::kScratch;
  const FunctionId function = is_probe ? kProbeFunction : FunctionOf(id);
  if (function == kNoFunction) return;
  const bool timed = Functions()[function].tier.load(std::memory_order_relaxed) == Tier::kTimed;
  const auto sp = reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa());

  if (event == kEntry || event == kEntryWithArgument) {
    // One instruction, so that a signal handler cannot come between load and store.
    std::atomic_ref(thread->calls()[function]).fetch_add(1, std::memory_order_relaxed);
    if (timed) {
      const EntryRegisters entry{{.pc = reinterpret_cast<uintptr_t>(__builtin_return_address(0)),
                                  .sp = sp,
                                  .fp = *static_cast<const uintptr_t*>(__builtin_frame_address(0))}};
      OnEnter(*thread, function, sp, kSledsCanBeUnwound ? &entry : nullptr);
    } else {
      OnCountedCall(*thread, sp);
    }
  } else if (timed && (event == kExit || event == kTailExit)) {
    // The probe calls the trampoline that a sled jumps to.
    Exit(*thread, function, is_probe ? sp + kPushedByCall : sp, exit_distances[event - kExit]);
  }
}

}  // namespace flip::runtime
