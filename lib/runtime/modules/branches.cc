#include "runtime/modules/branches.h"

#include <sys/uio.h>

#include <algorithm>
#include <initializer_list>

#include "runtime/modules/moved_code.h"
#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

using Code = std::span<const std::byte>;

constexpr size_t kLandingPadBytes = 4;
constexpr size_t kCallBytes = 5;

bool StartsWith(Code code, std::initializer_list<uint8_t> bytes) {
  return code.size() >= bytes.size() &&
         std::ranges::equal(code.first(bytes.size()), bytes,
                            [](std::byte found, uint8_t wanted) { return found == std::byte{wanted}; });
}

// Where an instruction of `size` bytes points to, if it ends with a distance of this type.
template <typename Distance>
Jump EndingInDistance(Jump::Kind kind, Code code, size_t size, uint64_t address) {
  if (code.size() < size) return {};
  Distance distance = 0;
  __builtin_memcpy(&distance, &code[size - sizeof distance], sizeof distance);
  return {kind, address + size + distance};
}

// From there to the end of the segment, in FLIP's own mapping of the file.
Code CodeFrom(const Module& module, uint64_t link_address) {
  if (!kIsX86_64) return {};
  for (const ElfSection& segment : module.file_code) {
    if (link_address - segment.address < segment.bytes.size())
      return segment.bytes.subspan(link_address - segment.address);
  }
  return {};
}

// A plug-in may be closed meanwhile. 0 if it cannot be read.
uintptr_t ReadSlot(const Module& module, uint64_t link_address) {
  const uintptr_t address = module.bias + link_address;
  if (!module.loaded || !module.extent.Contains(address)) return 0;
  if (!module.is_plugin) return *reinterpret_cast<const uintptr_t*>(address);
  uintptr_t word = 0;
  const iovec local{&word, sizeof word};
  const iovec remote{reinterpret_cast<void*>(address), sizeof word};
  Syscall(SYS_process_vm_readv, ThreadId(), &local, 1, &remote, 1, 0);
  return word;
}

Jump JumpOfPltEntry(const Module& module, uint64_t address) {
  constexpr size_t kLoadBytes = 6;
  if (StartsWith(CodeFrom(module, address), {0xf3, 0x0f, 0x1e, 0xfa})) address += kLandingPadBytes;
  // mold loads the entry's number into %r11 first.
  if (StartsWith(CodeFrom(module, address), {0x41, 0xbb})) address += kLoadBytes;
  return DecodeJump(CodeFrom(module, address), address);
}

// It begins with a call of the few instructions behind it, which go on to the address in a register.
bool IsRetpoline(Code code) {
  constexpr uint64_t kMaxBytes = 32;
  return StartsWith(code, {0xe8}) &&
         EndingInDistance<int32_t>(Jump::Kind::kDirect, code, kCallBytes, 0).address <= kMaxBytes;
}

FunctionKey TargetIn(const Module& module, uint64_t address) {
  if (std::ranges::any_of(module.jump_slots, [&](AddressRange slots) { return slots.Contains(address); })) {
    const Jump jump = JumpOfPltEntry(module, address);
    if (jump.kind != Jump::Kind::kThroughSlot) return kUnboundTarget;
    const uintptr_t bound = ReadSlot(module, jump.address);
    return bound != module.bias + address ? TargetAt(bound) : kComputedTarget;
  }
  if (address > UINT32_MAX) return kComputedTarget;
  if (FunctionAt(module, address) == kNoFunction) {
    const Code code = CodeFrom(module, address);
    if (code.empty() || IsRetpoline(code)) return kComputedTarget;
  }
  return format::MakeFunctionKey(module.index, address);
}

}  // namespace

size_t HintBytes(Code code) { return StartsWith(code, {0x3e}) || StartsWith(code, {0xf2}) ? 1 : 0; }

Jump DecodeJump(Code code, uint64_t address) {
  using enum Jump::Kind;
  address += HintBytes(code);
  code = code.subspan(HintBytes(code));
  const auto is_in_row = [&](size_t i, uint8_t row) {
    return i < code.size() && (code[i] & std::byte{0xf0}) == std::byte{row};
  };
  if (StartsWith(code, {0xe9})) return EndingInDistance<int32_t>(kDirect, code, 5, address);
  if (StartsWith(code, {0xeb})) return EndingInDistance<int8_t>(kDirect, code, 2, address);
  if (StartsWith(code, {0xff, 0x25})) return EndingInDistance<int32_t>(kThroughSlot, code, 6, address);
  if (is_in_row(0, 0x70)) return EndingInDistance<int8_t>(kConditional, code, 2, address);
  if (StartsWith(code, {0x0f}) && is_in_row(1, 0x80))
    return EndingInDistance<int32_t>(kConditional, code, 6, address);
  return {};
}

Jump JumpAfter(const Module& module, const Sled& tail_exit) {
  const uint64_t address = tail_exit.address + kSledBytes;
  return DecodeJump(
      module.plan != nullptr ? std::as_bytes(module.plan->stubs).subspan(address) : CodeFrom(module, address),
      address);
}

FunctionKey TargetAt(uintptr_t address) {
  if (const Module* module = ModuleAt(address)) return TargetIn(*module, address - module->bias);
  const Module* module = ModuleWithMovedCodeAt(address);
  if (module == nullptr) return kComputedTarget;
  // A shortcut leads to the stub of a function's first hook.
  const uint64_t hooked = AsIfUnmoved({.pc = address}).pc - module->bias;
  return TargetIn(*module, FunctionAt(*module, hooked) != kNoFunction ? hooked : hooked - kLandingPadBytes);
}

FunctionKey TargetOf(const Module& module, const Jump& jump) {
  if (jump.kind == Jump::Kind::kComputed) return kComputedTarget;
  if (jump.kind != Jump::Kind::kThroughSlot) return TargetIn(module, jump.address);
  // Any other slot is a variable.
  return module.sealed_data.Contains(module.bias + jump.address) ? TargetAt(ReadSlot(module, jump.address))
                                                                 : kComputedTarget;
}

FunctionKey TargetOfCallBefore(uintptr_t return_address) {
  const Module* module = ModuleAt(return_address - 1);
  if (module == nullptr) return kComputedTarget;
  const auto read = [&](Jump::Kind kind, std::initializer_list<uint8_t> opcode) {
    const size_t size = opcode.size() + sizeof(int32_t);
    const uint64_t address = return_address - module->bias - size;
    const Code code = CodeFrom(*module, address);
    return StartsWith(code, opcode) ? EndingInDistance<int32_t>(kind, code, size, address) : Jump{};
  };
  const Jump through_slot = read(Jump::Kind::kThroughSlot, {0xff, 0x15});
  return TargetOf(
      *module, through_slot.kind != Jump::Kind::kComputed ? through_slot : read(Jump::Kind::kDirect, {0xe8}));
}

FunctionId FunctionStartingAt(FunctionKey function) {
  if (format::IsMarker(function)) return kNoFunction;
  return FunctionAt(*Modules()[format::ModuleOf(function)], format::AddressOf(function));
}

std::span<const Sled> SledsOfFunction(FunctionId function) {
  const Module& module = *Modules()[format::ModuleOf(Functions()[function].key)];
  return module.sleds.SledsOf(module.sleds.functions[function - module.first_function]);
}

}  // namespace flip::runtime
