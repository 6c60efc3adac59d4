#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/arch/cpu.h"
#include "runtime/record/frame_rule.h"
#include "runtime/record/layout.h"

namespace flip::runtime {

// Something that must hold if a call has the same callers as an earlier one. Addresses count from the base,
// which is the stack pointer at the entry, so that a check holds at any depth.
struct PathCheck {
  enum class Kind : uint32_t {
    kEnd = FLIP_CHECK_END,                     // `value` is the number of checks before it.
    kReturnAddress = FLIP_CHECK_RETURN,        // The word at `offset` is `value`.
    kStackAddress = FLIP_CHECK_STACK_ADDRESS,  // It points to `value`.
    kFramePointer = FLIP_CHECK_FRAME_POINTER,  // The register does.
    // In place of all checks: whether the tail call under way leads to this function.
    kTailCall = FLIP_CHECK_TAIL_CALL,
    kNoTailCall = FLIP_CHECK_NO_TAIL_CALL,
  };

  uint32_t offset;
  Kind kind;
  uintptr_t value;
};

// The one that ends the list, or null if one before it fails.
inline const PathCheck* RunChecks(const PathCheck* check, uintptr_t base, uintptr_t fp) {
  for (;; ++check) {
    const auto word = [&] { return *reinterpret_cast<const uintptr_t*>(base + check->offset); };
    switch (check->kind) {
      case PathCheck::Kind::kReturnAddress:
        if (word() != check->value) return nullptr;
        break;
      case PathCheck::Kind::kStackAddress:
        if (word() - base != check->value) return nullptr;
        break;
      case PathCheck::Kind::kFramePointer:
        if (fp - base != check->value) return nullptr;
        break;
      default:
        return check;
    }
  }
}

// Notes every word that a walk has depended on, in the order of the walk. While the earlier ones are
// unchanged, the next lies in a live frame, where a new walk would read it too. So comparing them in this
// order meets neither stale words nor unmapped memory, whatever sizes the frames have.
class Trail {
 public:
  Trail(uintptr_t base, std::span<PathCheck> room) : base_(base), highest_(base), room_(room) {}

  void NoteStep(const Registers& at, const FrameRule& rule, const Registers& caller) {
    ++steps_;
    // A signal comes from anywhere.
    if (rule.kind == FrameRule::Kind::kSignal || rule.return_offset == 0 || caller.sp == 0) {
      is_whole_ = false;
      return;
    }
    if (rule.kind != FrameRule::Kind::kFromSp) {
      const bool is_saved = fp_slot_ != 0;
      Add(is_saved ? fp_slot_ : base_, is_saved ? Kind::kStackAddress : Kind::kFramePointer, at.fp - base_);
    }
    if (rule.kind == FrameRule::Kind::kRealigned) {
      Add(at.fp + rule.cfa_offset, Kind::kStackAddress, caller.sp - base_);
      fp_slot_ = at.fp;
    } else if (rule.fp_offset != 0) {
      fp_slot_ = caller.sp + rule.fp_offset;
    }
    Add(caller.sp + rule.return_offset, Kind::kReturnAddress, caller.pc);
  }

  // The path depends on more than this walk.
  void GiveUp() { is_whole_ = false; }

  // For another walk from the same place.
  void Restart() {
    size_ = fp_slot_ = 0;
    is_whole_ = true;
  }

  // Whether the checks stand for the whole walk.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] size_t steps() const { return steps_; }
  [[nodiscard]] uintptr_t base() const { return base_; }
  [[nodiscard]] uintptr_t highest_address() const { return highest_; }

 private:
  using Kind = PathCheck::Kind;

  void Add(uintptr_t slot, Kind kind, uintptr_t value) {
    is_whole_ = is_whole_ && size_ < room_.size() && slot - base_ <= UINT32_MAX && slot % sizeof slot == 0;
    if (!is_whole_) return;
    room_[size_++] = {static_cast<uint32_t>(slot - base_), kind, value};
    highest_ = std::max(highest_, slot);
  }

  uintptr_t base_;
  uintptr_t highest_;
  std::span<PathCheck> room_;
  uintptr_t fp_slot_ = 0;  // Where the frame pointer was last saved.
  size_t size_ = 0;
  size_t steps_ = 0;
  bool is_whole_ = true;
};

}  // namespace flip::runtime
