// One entry covers all stubs. It describes a stub as a signal frame that has interrupted the original
// instruction, so the function's own unwind entry and exception table apply from there on. Its expressions
// compute what AsIfUnmoved() does.

#include "runtime/patch/moved_frames.h"

#include <dwarf.h>

#include <bit>
#include <cstring>
#include <initializer_list>

#include "base/patch_plan.h"
#include "runtime/os/cpu.h"

namespace flip::runtime {
namespace {

constexpr uint8_t kDwarfPc = 16;
// libgcc tells frames apart by this address, so it must not be that of any real frame.
constexpr uint8_t kFrameAddressOffset = 4;

class FrameWriter {
 public:
  FrameWriter(const Module& module, AddressRange code)
      : module_(module), code_(code), next_(reinterpret_cast<uint8_t*>(code.end)) {}

  void Write() {
    // Without a search table. The entries follow, and zeros end them.
    constexpr size_t kIndexBytes = 16;
    Bytes({1, DW_EH_PE_absptr, DW_EH_PE_omit, DW_EH_PE_omit});
    Value(code_.end + kIndexBytes);
    const uint8_t* common_entry = next_ = reinterpret_cast<uint8_t*>(code_.end + kIndexBytes);
    Entry([&] {
      Value(uint32_t{0});
      Bytes({1, 'z', 'R', 'S', 0, 1, 1, kDwarfPc, 1, DW_EH_PE_absptr});
    });
    Entry([&] {
      Value(static_cast<uint32_t>(next_ - common_entry));
      Value(code_.begin);
      Value(code_.end - code_.begin);
      Bytes({0, DW_CFA_def_cfa, kDwarfSp, kFrameAddressOffset});
      Rule(kDwarfSp, [&] { StackPointer(); });
      Rule(kDwarfPc, [&] { OriginalAddress(); });
    });
  }

 private:
  void Bytes(std::initializer_list<uint8_t> bytes) {
    for (const uint8_t byte : bytes) *next_++ = byte;
  }

  void Value(auto value) {
    std::memcpy(next_, &value, sizeof value);
    next_ += sizeof value;
  }

  void Entry(auto content) {
    uint8_t* start = next_;
    next_ += sizeof(uint32_t);
    content();
    while ((next_ - start) % sizeof(uint64_t) != 0) Bytes({DW_CFA_nop});
    const uint32_t length = next_ - start - sizeof(uint32_t);
    std::memcpy(start, &length, sizeof length);
  }

  void Rule(uint8_t register_number, auto expression) {
    Bytes({DW_CFA_val_expression, register_number, 0});
    uint8_t* start = next_;
    expression();
    start[-1] = next_ - start;
  }

  void Add(uint64_t number) {
    Bytes({DW_OP_const8u});
    Value(number);
    Bytes({DW_OP_plus});
  }

  void PushOffset() {
    Bytes({DW_OP_breg0 + kDwarfPc, 0});
    Add(-code_.begin);
  }

  void PushStep(uint8_t mask) {
    PushOffset();
    Add(reinterpret_cast<uintptr_t>(module_.plan->steps.data()));
    Bytes({DW_OP_deref_size, 1, DW_OP_const1u, mask, DW_OP_and});
  }

  void StackPointer() {
    Bytes({DW_OP_breg0 + kDwarfSp, 0});
    PushStep(kStepBelowRedZone);
    PushStep(kStepBelowWord);
    Bytes({DW_OP_lit0 + std::countr_zero(kStepBelowWord / sizeof(uint64_t)), DW_OP_shr, DW_OP_plus,
           DW_OP_plus});
  }

  void OriginalAddress() {
    PushOffset();
    Bytes({DW_OP_lit0 + std::countr_zero(kStubBlockBytes), DW_OP_shr, DW_OP_lit0 + sizeof(uint32_t),
           DW_OP_mul});
    Add(reinterpret_cast<uintptr_t>(module_.plan->origins.data()));
    Bytes({DW_OP_deref_size, sizeof(uint32_t)});
    Add(module_.bias);
    PushStep(kStepDistance);
    Bytes({DW_OP_plus});
  }

  const Module& module_;
  AddressRange code_;
  uint8_t* next_;
};

}  // namespace

void WriteMovedFrames(const Module& module, AddressRange code) { FrameWriter(module, code).Write(); }

}  // namespace flip::runtime
