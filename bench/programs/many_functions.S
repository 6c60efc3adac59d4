// FUNCTIONS functions with sleds, and a table of them, for scale.cc. Each is
//   template <int N> void scale::Step(const Path* path) { if (path->next) path->next(path + 1); }
// without the tail call.

#include "sleds.inc"

.macro step name
  begin_function \name, 16
  entry_sled \name
  pushq %rax
  .cfi_adjust_cfa_offset 8
  movq (%rdi), %rax
  testq %rax, %rax
  jz 2f
  addq $8, %rdi
  call *%rax
2:
  popq %rax
  .cfi_adjust_cfa_offset -8
  exit_sled \name
  end_function \name

  .section .data.rel.ro, "aw"
  .quad \name
.endm

.macro numbered_step
  step _ZN5scale4StepILi\@EEEvPKNS_4PathE
.endm

.section .data.rel.ro, "aw"
.balign 8
.globl kStepCount, kSteps
kStepCount:
  .quad FUNCTIONS
kSteps:
.rept FUNCTIONS
  numbered_step
.endr
