// Writes the stubs that run moved instructions, with idle sleds around them, and the hooks that lead there.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "base/elf/patch_plan.h"
#include "runtime/services/binary/planner/windows.h"

namespace flip::binary {

template <typename T>
using GrowingArray = std::vector<T>;
using PlanDraft = BasicPatchPlan<GrowingArray>;

class StubAssembler {
 public:
  explicit StubAssembler(PlanDraft& plan) : plan_(plan) {}

  // A sled that `keeps_flags` can only count.
  void AddEntry(const Window& window, bool keeps_flags);
  void AddExit(const Window& window);
  // Counts on the way from a direct call to its callee, so that no instruction has to move.
  void AddCountingCall(const Instruction& call);

 private:
  void Begin(const Instruction& first, uint8_t hook_opcode);
  void End();
  void MoveAll(const Window& window);
  void Move(const Instruction& instruction);
  void MoveExit(const Instruction& instruction);
  void MoveCall(const Instruction& call);
  void Copy(const Instruction& instruction);

  void AddSled(SledKind kind);
  void Bytes(std::initializer_list<uint8_t> bytes);
  void Append(const void* bytes, size_t size);
  void Jump(uint64_t target);
  void Distance(uint64_t target);
  void SetDistance(size_t at, uint64_t target);
  [[nodiscard]] uint32_t size() const { return plan_.stubs.size(); }

  PlanDraft& plan_;
  uint64_t origin_ = 0;
  uint8_t step_ = 0;  // Of the bytes that are added next.
};

}  // namespace flip::binary
