// One entry covers all stubs, each of which stands in for the original instruction. Its expressions compute
// what AsIfUnmoved() does.

#include "runtime/patch/x86_64/moved_frames.h"

#include <bit>

#include "base/elf/patch_plan.h"
#include "runtime/patch/unwind_table_writer.h"

namespace flip::runtime {

void WriteMovedFrames(const Module& module, AddressRange code) {
  UnwindTableWriter out(code.end);
  const auto push_offset = [&] {
    out.PushRegister(kDwarfPc);
    out.Add(-code.begin);
  };
  const auto push_step = [&](uint8_t mask) {
    push_offset();
    out.Add(reinterpret_cast<uintptr_t>(module.plan->steps.data()));
    out.Bytes({DW_OP_deref_size, 1, DW_OP_const1u, mask, DW_OP_and});
  };
  const auto stack_pointer = [&] {
    out.PushRegister(kDwarfSp);
    push_step(kStepBelowRedZone);
    push_step(kStepBelowWord);
    out.Bytes({DW_OP_lit0 + std::countr_zero(kStepBelowWord / sizeof(uint64_t)), DW_OP_shr, DW_OP_plus,
               DW_OP_plus});
  };
  const auto original_address = [&] {
    push_offset();
    out.Bytes({DW_OP_lit0 + std::countr_zero(kStubBlockBytes), DW_OP_shr, DW_OP_lit0 + sizeof(uint32_t),
               DW_OP_mul});
    out.Add(reinterpret_cast<uintptr_t>(module.plan->origins.data()));
    out.Bytes({DW_OP_deref_size, sizeof(uint32_t)});
    out.Add(module.bias);
    push_step(kStepDistance);
    out.Bytes({DW_OP_plus});
  };
  out.AddStandIn(code, stack_pointer, original_address);
}

}  // namespace flip::runtime
