#include "runtime/record/frame_search.h"

#include <algorithm>
#include <initializer_list>
#include <optional>

#include "runtime/modules/registry.h"
#include "runtime/record/frame_rule.h"

namespace flip::runtime {
namespace {

constexpr uintptr_t kWord = sizeof(uintptr_t);
// Beyond what the prologue reserves, a frame has arguments and padding, and perhaps arrays of variable size.
constexpr uintptr_t kMostPaddingBytes = 128;
constexpr uintptr_t kMostArrayBytes = 8192;

// x86-64's instructions, read through the kernel, since their module may be closed meanwhile.
class Code {
 public:
  uint8_t Byte(uintptr_t address) { return reader_.Word(address - address % kWord) >> (address % kWord * 8); }

  int32_t Int(uintptr_t address) {
    uint32_t value = 0;
    for (int i = 3; i >= 0; --i) value = value << 8 | Byte(address + i);
    return static_cast<int32_t>(value);
  }

  bool Holds(uintptr_t address, std::initializer_list<uint8_t> bytes) {
    return std::ranges::all_of(bytes, [&](uint8_t byte) { return Byte(address++) == byte; });
  }

  // What the prologue puts below the frame pointer, or less.
  uintptr_t ReservedBytes(uintptr_t function) {
    constexpr uintptr_t kLongestPrologue = 64;
    uintptr_t at = function;
    while (!Holds(at, {0x48, 0x89, 0xe5})) {  // mov %rsp,%rbp
      if (++at == function + kLongestPrologue) return 0;
    }
    at += 3;
    uintptr_t bytes = 0;
    for (;; bytes += kWord) {  // push
      const uintptr_t opcode = Byte(at) == 0x41 ? at + 1 : at;
      if ((Byte(opcode) & 0xf8) != 0x50) break;
      at = opcode + 1;
    }
    if (Holds(at, {0x48, 0x83, 0xe4})) at += 4;  // and $N,%rsp
    int32_t locals = 0;                          // sub $N,%rsp
    if (Holds(at, {0x48, 0x83, 0xec})) locals = Byte(at + 3) < 0x80 ? Byte(at + 3) : 0;
    if (Holds(at, {0x48, 0x81, 0xec})) locals = Int(at + 3);
    return bytes + std::max(locals, 0);
  }

  // The target of the call that returns to `address`: 0 if it is indirect, and empty if there is no call.
  std::optional<uintptr_t> CallBefore(uintptr_t address) {
    if (ModuleAt(address) == nullptr) return std::nullopt;
    if (Byte(address - 5) == 0xe8) return address + Int(address - 4);
    for (const uintptr_t size : {2, 3, 4, 6, 7}) {
      if (Byte(address - size) == 0xff && (Byte(address - size + 1) & 0x38) == 0x10) return 0;
    }
    return std::nullopt;
  }

 private:
  StackReader reader_{{}, 0};
};

}  // namespace

// The return address lies just above the frame pointer. Dead calls have left others on the stack, so the
// search starts above the function's own variables, and prefers a call that names the function.
uintptr_t SearchFramePointer(StackReader& stack, uintptr_t pc, uintptr_t sp) {
  const Module* module = kIsX86_64 ? ModuleAt(pc) : nullptr;
  if (module == nullptr) return 0;
  const CodeDescription described =
      DescribeCode(module->unwind_index, module->unwind_entries, pc - module->bias);
  const uintptr_t function = module->bias + module->sleds.OwnerOf(described.function);
  Code code;
  const uintptr_t lowest = sp + code.ReservedBytes(function);
  uintptr_t nearest = 0;
  for (uintptr_t fp = lowest; fp < lowest + kMostArrayBytes; fp += kWord) {
    const std::optional<uintptr_t> target = code.CallBefore(stack.Word(fp + kWord));
    if (target == function) return fp;
    if (target && nearest == 0 && fp < lowest + kMostPaddingBytes) nearest = fp;
  }
  return nearest;
}

}  // namespace flip::runtime
