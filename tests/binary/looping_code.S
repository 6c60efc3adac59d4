// Functions with LLVM's sleds. A label `F.jump` follows each distance or table entry that leads to F's entry sled.
#include "functions.inc"

.macro sled name, kind
.Lsled\@:
  .byte 0xeb, 9
  .fill 9, 1, 0x90
  .pushsection xray_instr_map, "a", @progbits
  .quad .Lsled\@ - .
  .quad \name - .
  .byte \kind, 0, 2
  .zero 13
  .popsection
.endm

.macro entered name
  function \name
  sled \name, 0
.endm

entered straight
  decl %edi
  ret
end straight

entered short_loop
  decl %edi
  jne short_loop
short_loop.jump:
  ret
end short_loop

entered long_loop
  .fill 200, 1, 0x90
  jne long_loop
long_loop.jump:
  ret
end long_loop

function marked_loop
  endbr64
  sled marked_loop, 0
  decl %edi
  jne marked_loop
marked_loop.jump:
  ret
end marked_loop

entered recursive
  call recursive
  sled recursive, 2
  jmp recursive
end recursive

entered cold_loop
  {disp32} jne cold_loop.cold
  ret
end cold_loop

function cold_loop.cold
  {disp32} jmp cold_loop
cold_loop.jump:
end cold_loop.cold

entered relative_table
  leaq 2f(%rip), %rdx
  movslq (%rdx, %rdi, 4), %rax
  addq %rdx, %rax
  jmp *%rax
1:
  ret
end relative_table
  .section .rodata
2:
  .long 1b - 2b, relative_table - 2b
relative_table.jump:
  .long 1b - 2b, 0

entered fixed_table
  jmp *2f(, %rdi, 8)
1:
  ret
end fixed_table
  .section .rodata
  .p2align 3
2:
  .quad fixed_table
fixed_table.jump:
  .quad 1b, 0

entered computed_goto
  leaq computed_goto(%rip), %rax
  jmp *%rax
end computed_goto

entered undecodable
  ret
  .byte 0x06
end undecodable
