// Functions without sleds, each with one thing that the planner has to get right.
#include "functions.inc"

function plain
  cmpl $0x12345, %edi
  movl $2, %eax
  ret
end plain

function marked
  endbr64
  movl $1, %eax
  ret
end marked

function reads_data
  movl datum(%rip), %eax
  ret
end reads_data

function two_exits
  cmpl $0x12345, %edi
  je 1f
  movl $1, %eax
  ret
1:
  movl $2, %eax
  {disp32} jmp plain
end two_exits

function calls_first
  call plain
  movl $1, %eax
  ret
end calls_first

function with_cold_part
  cmpl $0x12345, %edi
  {disp32} je with_cold_part.cold
  movl $1, %eax
  ret
end with_cold_part

function with_cold_part.cold
  movl $2, %eax
  ret
end with_cold_part.cold

function padded
  ret
end padded

function cramped
  ret
end cramped
  .type without_unwind_entry, @function
without_unwind_entry:
  movl $1, %eax
  ret
  .size without_unwind_entry, . - without_unwind_entry

function branch_inside
  xorl %eax, %eax
1:
  addl %edi, %eax
  decl %edi
  jne 1b
  ret
end branch_inside

function loops_to_entry
  subl $0x12345, %edi
  jne loops_to_entry
  ret
end loops_to_entry

function undecodable
  movl $1, %eax
  ret
  .byte 0x06
end undecodable

function unmovable
  jrcxz 1f
  movl $1, %eax
1:
  ret
end unmovable

function reads_flags
  setc %al
  movl $1, %edx
  ret
end reads_flags

function takes_label
  leaq 1f(%rip), %rax
  jmp *%rax
1:
  movl $1, %eax
  ret
end takes_label

function cramped_exit
  cmpl $0x12345, %edi
  je 1f
  jl 2f
  ud2
1:
  ret
2:
  movl $1, %eax
  ret
end cramped_exit

function runs_off_its_end
  movl $1, %eax
  movl $2, %edx
end runs_off_its_end

  .data
datum:
  .long 0
