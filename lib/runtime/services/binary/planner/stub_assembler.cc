#include "runtime/services/binary/planner/stub_assembler.h"

#include <algorithm>
#include <cstring>

namespace flip::binary {
namespace {

constexpr uint8_t kReturnOpcode = 0xc3;
constexpr uint8_t kNopOpcode = 0x90;
constexpr uint8_t kTrapOpcode = 0xcc;

uint8_t ConditionOf(const Instruction& branch) {
  return static_cast<uint8_t>(branch.bytes[branch.immediate_at - 1]) & 0x0f;
}

}  // namespace

void StubAssembler::AddEntry(const Window& window, bool keeps_flags) {
  Begin(window.instructions.front(), Hook::kJump);
  if (keeps_flags) {
    Bytes({0x48, 0x8d, 0x64, 0x24, 0x80});  // leaq -128(%rsp), %rsp
    step_ = kStepBelowRedZone;
    Bytes({0x50});  // pushq %rax
    step_ = kStepBelowRedZone | kStepBelowWord;
    Bytes({0x9f, 0x0f, 0x90, 0xc0});  // lahf; seto %al
  }
  AddSled(SledKind::kEntry);
  if (keeps_flags) {
    Bytes({0x04, 0x7f, 0x9e, 0x58});  // addb $127, %al; sahf; popq %rax
    step_ = kStepBelowRedZone;
    Bytes({0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0});  // leaq 128(%rsp), %rsp
  }
  MoveAll(window);
}

void StubAssembler::AddExit(const Window& window) {
  Begin(window.instructions.front(), Hook::kJump);
  MoveAll(window);
}

void StubAssembler::AddCountingCall(const Instruction& call) {
  Begin(call, Hook::kCall);
  step_ = kStepBelowWord;
  AddSled(SledKind::kEntry);
  Jump(call.target());
  End();
}

void StubAssembler::Begin(const Instruction& first, uint8_t hook_opcode) {
  origin_ = first.address;
  step_ = 0;
  Hook hook{.address = static_cast<uint32_t>(origin_), .stub = size(), .opcode = hook_opcode};
  std::memcpy(hook.original.data(), first.bytes, Hook::kBytes);
  plan_.hooks.push_back(hook);
}

void StubAssembler::End() {
  while (size() % kStubBlockBytes != 0) Bytes({kTrapOpcode});
  plan_.origins.resize(size() / kStubBlockBytes, origin_);
}

void StubAssembler::MoveAll(const Window& window) {
  for (const Instruction& instruction : window.instructions) {
    step_ = instruction.address - origin_;
    if (std::ranges::binary_search(window.exits, instruction.address)) {
      MoveExit(instruction);
    } else {
      Move(instruction);
    }
  }
  if (const Instruction& last = window.instructions.back(); !last.ends_flow() && !last.is_call()) {
    step_ = last.end() - origin_;
    Jump(last.end());
  }
  End();
}

void StubAssembler::Move(const Instruction& instruction) {
  if (instruction.is_call()) {
    MoveCall(instruction);
  } else if (instruction.flow == Flow::kJump) {
    Jump(instruction.target());
  } else if (instruction.flow == Flow::kBranch) {
    Bytes({0x0f, static_cast<uint8_t>(0x80 | ConditionOf(instruction))});
    Distance(instruction.target());
  } else {
    Copy(instruction);
  }
}

void StubAssembler::MoveExit(const Instruction& instruction) {
  if (instruction.flow == Flow::kReturn) return AddSled(SledKind::kExit);
  if (instruction.flow != Flow::kBranch) {
    AddSled(SledKind::kTailExit);
    return Move(instruction);
  }
  // The opposite condition skips the tail call.
  Bytes({static_cast<uint8_t>(0x70 | (ConditionOf(instruction) ^ 1)), 0});
  const uint32_t skipped = size();
  AddSled(SledKind::kTailExit);
  Jump(instruction.target());
  plan_.stubs[skipped - 1] = size() - skipped;
}

// The callee gets the original return address: unwinders, and functions such as dlopen, look at it.
void StubAssembler::MoveCall(const Instruction& call) {
  constexpr uint8_t kFromCallToJump = 0x30;  // In the ModRM byte.
  const bool is_direct = call.flow == Flow::kCall;
  const uint8_t jump_bytes = is_direct ? Hook::kBytes : call.length;
  Bytes({0xff, 0x35, jump_bytes, 0, 0, 0});  // pushq jump_bytes(%rip)
  step_ |= kStepBelowWord;
  if (is_direct) {
    Jump(call.target());
  } else {
    Copy(call);
    plan_.stubs[size() - call.length + call.modrm_at] ^= kFromCallToJump;
  }
  plan_.pointers.push_back(size());
  const uint64_t return_address = call.end();
  Append(&return_address, sizeof return_address);
}

void StubAssembler::Copy(const Instruction& instruction) {
  Append(instruction.bytes, instruction.length);
  if (instruction.is_rip_relative)
    SetDistance(size() - instruction.length + instruction.displacement_at, instruction.rip_operand());
}

void StubAssembler::AddSled(SledKind kind) {
  // The engine swaps a sled's first two bytes within one block.
  if ((size() + 1) % kStubBlockBytes == 0) Bytes({kNopOpcode});
  plan_.sleds.push_back({size(), kind});
  std::array<uint8_t, kSledBytes> sled = kIdleGccSled;
  if (kind == SledKind::kExit) sled[0] = kReturnOpcode;
  Append(sled.data(), sled.size());
}

void StubAssembler::Bytes(std::initializer_list<uint8_t> bytes) { Append(bytes.begin(), bytes.size()); }

void StubAssembler::Append(const void* bytes, size_t size) {
  const auto* first = static_cast<const uint8_t*>(bytes);
  plan_.stubs.insert(plan_.stubs.end(), first, first + size);
  plan_.steps.resize(plan_.stubs.size(), step_);
}

void StubAssembler::Jump(uint64_t target) {
  Bytes({Hook::kJump});
  Distance(target);
}

void StubAssembler::Distance(uint64_t target) {
  Bytes({0, 0, 0, 0});
  SetDistance(size() - sizeof(uint32_t), target);
}

// For the instruction that has just been added.
void StubAssembler::SetDistance(size_t at, uint64_t target) {
  const auto distance = static_cast<uint32_t>(target - size());
  std::memcpy(&plan_.stubs[at], &distance, sizeof distance);
  plan_.distances.push_back(at);
}

}  // namespace flip::binary
