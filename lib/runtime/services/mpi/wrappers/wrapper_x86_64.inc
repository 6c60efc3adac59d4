// A wrapper has the sleds that Clang gives a function, and hands its arguments on unread. All of MPI's are integers
// or pointers, so one shape serves C and every Fortran binding. Each wrapper adds its Route (interface.h).

.macro list_sled function, kind
1:
  .pushsection xray_instr_map, "a", @progbits
  .quad 1b - .
  .quad \function - .
  .byte \kind, 0, 2, 1  // As SledMapEntry in base/elf/sled_map.h: only calls reach the entry.
  .zero 12
  .popsection
.endm

.macro wrapper name, stack_words
  .text
  .balign 16
  .globl \name
  .type \name, @function
\name:
.L\name:
  .cfi_startproc
  list_sled .L\name, 0
  .byte 0xeb, 0x09, 0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x02, 0x00, 0x00
  .set .Lframe, 8 * (\stack_words | 1)  // An odd number of words aligns the stack.
  .rept .Lframe / 8 - \stack_words
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
  .endr
  .rept \stack_words
    pushq .Lframe(%rsp)
    .cfi_adjust_cfa_offset 8
  .endr
  call *.Ltarget_\name(%rip)
  add $.Lframe, %rsp
  .cfi_def_cfa_offset 8
  .balign 16, , 1  // The engine swaps a sled's first two bytes within one such block.
  list_sled .L\name, 1
  .byte 0xc3, 0x2e, 0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x02, 0x00, 0x00
  .cfi_endproc
  .size \name, . - \name

  .data
  .quad .L\name
.Ltarget_\name:
  .quad 0
.endm

.section .note.GNU-stack, "", @progbits

.data
.balign 16
.globl flip_mpi_routes
.hidden flip_mpi_routes
flip_mpi_routes:
