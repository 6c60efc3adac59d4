// Calling conventions that promise more than the usual one. An assembly caller fills the registers, calls a
// function with sleds and stores them again.
#include "common.h"

enum { kRax, kRbx, kRcx, kRdx, kRsi, kRdi, kR8, kR9, kR10, kR11, kR12, kR13, kR14, kR15, kGeneralCount };

typedef struct {
  unsigned long general[kGeneralCount];
  unsigned long vector[16][2];
} Registers;

// `misalignment` is taken off an aligned stack pointer, above which lies ms_abi's home space.
void call_with(void* function, Registers* registers, long misalignment);
__asm__(
    "  .pushsection .text\n"
    "  .macro each_register general, vector\n"
    "  .set offset, 0\n"
    "  .irp name, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"
    "  .ifnc \\name, r11\n"
    "  \\general movq, %\\name\n"
    "  .endif\n"
    "  .set offset, offset + 8\n"
    "  .endr\n"
    "  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
    "  \\vector movups, %xmm\\number\n"
    "  .set offset, offset + 16\n"
    "  .endr\n"
    "  .endm\n"
    "  .macro load move, register\n"
    "  \\move offset(%r11), \\register\n"
    "  .endm\n"
    "  .macro store move, register\n"
    "  \\move \\register, offset(%r11)\n"
    "  .endm\n"
    "  .globl call_with\n"
    "  .type call_with, @function\n"
    "call_with:\n"
    "  .cfi_startproc\n"
    "  push %rbp\n"
    "  .cfi_def_cfa_offset 16\n"
    "  .cfi_offset %rbp, -16\n"
    "  mov %rsp, %rbp\n"
    "  .cfi_def_cfa_register %rbp\n"
    "  .set offset, -24\n"
    "  .irp name, rbx, r12, r13, r14, r15\n"
    "  push %\\name\n"
    "  .cfi_offset %\\name, offset\n"
    "  .set offset, offset - 8\n"
    "  .endr\n"
    "  push %rdi\n"
    "  push %rsi\n"
    "  sub $40, %rsp\n"
    "  sub %rdx, %rsp\n"
    "  mov %rsi, %r11\n"
    "  each_register load, load\n"
    "  call *-48(%rbp)\n"
    "  mov -56(%rbp), %r11\n"
    "  each_register store, store\n"
    "  lea -40(%rbp), %rsp\n"
    "  .irp name, r15, r14, r13, r12, rbx, rbp\n"
    "  pop %\\name\n"
    "  .endr\n"
    "  .cfi_def_cfa %rsp, 8\n"
    "  ret\n"
    "  .cfi_endproc\n"
    "  .size call_with, . - call_with\n"
    "  .popsection\n");

static volatile unsigned long chain;

TRACED __attribute__((preserve_most)) void preserves_most(void) { spin(5); }
TRACED __attribute__((preserve_all)) void preserves_all(void) { spin(5); }
TRACED __attribute__((ms_abi)) void microsoft(void) { spin(5); }
TRACED void misaligned_leaf(void) { spin(5); }

// A nested function finds its parent's frame in %r10.
TRACED void nested(void) { __asm__ volatile("mov %%r10, %0" : "=m"(chain)); }

#define BIT(index) (1U << (index))
enum {
  kCalleeSaved = BIT(kRbx) | BIT(kR12) | BIT(kR13) | BIT(kR14) | BIT(kR15),
  kMost = (BIT(kGeneralCount) - 1) & ~BIT(kRax) & ~BIT(kR11),
  kMicrosoft = kCalleeSaved | BIT(kRsi) | BIT(kRdi),
};

// The masks name the registers that the function has to keep.
UNTRACED static void check(void* function, unsigned general, unsigned vector, long misalignment) {
  Registers before;
  for (size_t i = 0; i < sizeof before; ++i) ((unsigned char*)&before)[i] = (unsigned char)(i * 7 + i / 256);
  for (int round = 0; round < 20000; ++round) {
    Registers after = before;
    call_with(function, &after, misalignment);
    for (int i = 0; i < 16; ++i) {
      if (general & BIT(i)) REQUIRE(after.general[i] == before.general[i]);
      if (vector & BIT(i)) REQUIRE(memcmp(after.vector[i], before.vector[i], 16) == 0);
    }
    if (function == nested) REQUIRE(chain == before.general[kR10]);
  }
}

int main(void) {
  check(preserves_most, kMost, 0, 0);
  check(preserves_all, kMost, 0xffff, 0);
  check(microsoft, kMicrosoft, 0xffc0, 0);
  check(misaligned_leaf, kCalleeSaved, 0, 8);
  check(nested, kCalleeSaved, 0, 0);
}
