// Where calls and tail calls lead, as far as a module's code tells. Usable from any context.
//
// Only x86-64's instructions are known. Elsewhere every branch counts as computed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/modules/registry.h"

namespace flip::runtime {

struct Jump {
  enum class Kind : uint8_t { kComputed, kDirect, kConditional, kThroughSlot };

  Kind kind = Kind::kComputed;
  uint64_t address = 0;  // Of its target or its slot.
};

inline constexpr size_t kMaxJumpBytes = 10;

// Of the jump at the start of `code`, which lies at `address`. It reads no further than that instruction.
Jump DecodeJump(std::span<const std::byte> code, uint64_t address);
// The bytes in front of its opcode that change nothing about its target.
size_t HintBytes(std::span<const std::byte> code);

// By link-time addresses.
Jump JumpAfter(const Module& module, const Sled& tail_exit);

// These look through PLT entries. Beside a place in a module, they can give:
inline constexpr FunctionKey kComputedTarget = FunctionKey::kUnknownCode;
inline constexpr FunctionKey kUnboundTarget = FunctionKey::kRoot;  // So the branch has never been taken.

FunctionKey TargetAt(uintptr_t address);
FunctionKey TargetOf(const Module& module, const Jump& jump);
// Code cannot be decoded backwards for sure, so the result means something only if a function starts there.
FunctionKey TargetOfCallBefore(uintptr_t return_address);

// kNoFunction unless a function with sleds starts there.
FunctionId FunctionStartingAt(FunctionKey function);
// All its sleds.
std::span<const Sled> SledsOfFunction(FunctionId function);

}  // namespace flip::runtime
