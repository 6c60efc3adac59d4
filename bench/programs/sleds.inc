// Assembler macros for functions with the sleds that Clang gives them on x86-64. Written out, they build with
// any compiler, by the hundred thousand, and with or without an entry in the map that FLIP reads.

.macro begin_function name, alignment
  .text
  .balign \alignment
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
.endm

.macro end_function name
  .cfi_endproc
  .size \name, . - \name
.endm

// Lists the sled that starts here, in version 2 of the map's format.
.macro list_sled function, kind
1:
  .pushsection xray_instr_map, "a", @progbits
  .quad 1b - .
  .quad \function - .
  .byte \kind, 0, 2, 1  // The last says, as flip cc would, that only calls reach the entry.
  .zero 12
  .popsection
.endm

.macro entry_sled function, listed=1
  .if \listed
    list_sled \function, 0
  .endif
  .byte 0xeb, 0x09  // jmp over the no-op
  .byte 0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x02, 0x00, 0x00
.endm

.macro exit_sled function, listed=1
  .balign 2
  .if \listed
    list_sled \function, 1
  .endif
  ret
  .byte 0x2e, 0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x02, 0x00, 0x00
.endm

.section .note.GNU-stack, "", @progbits
