.macro function name
  .text
  .p2align 4, 0x90
  .globl \name
  .hidden \name
  .type \name, @function
\name:
  .cfi_startproc
.endm

.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm

.section .note.GNU-stack, "", @progbits
