#pragma once

#include <array>
#include <cstdint>

#include "runtime/modules/registry.h"

namespace flip::runtime {

// The functions that tail calls have taken off the stack, between a caller and the frame that it seems to
// have called. They are inferred from the call instruction and the jumps behind tail sleds.
struct TailChain {
  struct Link {
    FunctionKey function;
    FunctionId id;
    uint32_t pc_low;  // As in StackFrame: that of its jump.
  };

  // A callee in FLIP itself, whose frames are hidden.
  static constexpr FunctionKey kIntoFlip = FunctionKey::kUnknownCode;

  std::array<Link, 5> links{};  // From the outermost on. Each is certain.
  uint8_t size = 0;
  bool may_lack_links = false;  // The call or a jump is computed, or the code leaves several ways.
  bool is_final = false;        // Otherwise the loader has yet to bind the call.
};

// Usable from any context. The work is bounded.
TailChain InferTailChain(uintptr_t return_address, FunctionKey callee);

}  // namespace flip::runtime
