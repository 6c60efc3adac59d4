#pragma once

#include <array>
#include <span>

#include "runtime/arch/cpu.h"
#include "runtime/modules/registry.h"
#include "runtime/record/frame_rule.h"
#include "runtime/record/tail_chain.h"
#include "runtime/record/trail.h"

namespace flip::runtime {

struct StackFrame {
  FunctionKey function;
  FunctionId id;                       // kNoFunction without sleds.
  uint32_t pc_low = 0;                 // The low half of an address in its current instruction; 0 for none.
  uintptr_t cfa = UINTPTR_MAX;         // The stack pointer before the call, if it is known.
  bool may_lack_tail_callers = false;  // Functions that ended in a tail call may be missing just above it.
};

struct Stack {
  enum class End : uint8_t {
    kFirstFrame,  // Of the thread: the stack is complete.
    kTooDeep,
    kCutShort,  // At `stop_at`, or where the way on is not known.
  };

  std::span<const StackFrame> frames;  // Innermost first.
  End end = End::kCutShort;
  bool in_signal_handler = false;
  bool callee_may_lack_tail_callers = false;  // Of the request's `callee` or `start_after`.

  [[nodiscard]] bool complete() const { return end == End::kFirstFrame; }
};

// Walks a stack from any instruction. It never faults, locks or allocates, but one object serves one walk at
// a time. All zeros is its initial state, so that fresh pages need not be touched.
class Unwinder {
 public:
  // For a walk from where the thread stood a while ago.
  struct StackCopy {
    std::span<const uintptr_t> words;  // From the stack pointer on.
    uintptr_t unchanged_from = 0;      // Beyond the copy, only memory from here on is still as it was.
  };

  struct Request {
    Registers registers;
    bool pc_is_return_address = false;
    bool lacks_fp = false;
    AddressRange own_stack;  // The calling thread's; other memory is read through the kernel.
    FunctionKey start_after = FunctionKey::kRoot;  // Frames up to this one are not wanted.
    FunctionKey stop_at = FunctionKey::kRoot;      // The outermost frame wanted.
    // Now and then, walk on beyond the frames that fit, and leave out the repetitions of a recursion.
    bool may_go_deep = false;
    FunctionKey callee = FunctionKey::kRoot;  // What will return to the pc, if that is known.
    Trail* trail = nullptr;
    StackCopy copy{};
  };

  // Leaves out FLIP's own frames, PLT entries and signal frames, and puts in the functions that have
  // certainly left by a tail call. The result is valid until the next walk.
  Stack Walk(const Request& request);

  // The function that holds a return address. It leaves the result of the latest walk alone.
  FunctionKey FunctionAtCall(uintptr_t return_address) { return Lookup(return_address - 1).function; }

 private:
  struct Site {
    uintptr_t address;
    FunctionKey function;  // kRoot for a frame that is left out.
    FunctionId id;
    int32_t cfa_offset;
    int32_t fp_offset;
    int16_t return_offset;
    FrameRule::Kind kind;
  };

  struct Call {
    uintptr_t return_address;
    FunctionKey callee;
    TailChain chain;
  };

  static Site Describe(uintptr_t address);
  const Site& Lookup(uintptr_t address);
  const TailChain& ChainBetween(uintptr_t return_address, FunctionKey callee);

  size_t AddTailCallers(size_t count, const TailChain& chain, uintptr_t cfa);
  size_t AddFrame(size_t count, const StackFrame& frame);
  Stack WalkUpTo(const Request& request, size_t& steps_left);

  uint64_t generation_;
  size_t steps_owed_;
  std::array<StackFrame, format::kMaxDepth / 2> frames_;
  std::array<Site, 1024> cache_;
  std::array<Call, 256> calls_;
};

}  // namespace flip::runtime
