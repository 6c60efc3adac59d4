// Called in place of the instruction that loads the number of an exit into %eax, which they then do. They keep
// the other general registers.
// They work on a stack of their own, since a goroutine's has little room.

#include <asm/unistd.h>

#define STACK_BYTES 0x40000
#define READ_WRITE 3
#define PRIVATE_ANONYMOUS 0x22

        .text
        .globl  flip_raw_exit, flip_raw_exit_group
        .hidden flip_raw_exit, flip_raw_exit_group

flip_raw_exit:
        movl    $__NR_exit, %eax
        jmp     1f
flip_raw_exit_group:
        movl    $__NR_exit_group, %eax
1:      .irp    reg, rbx, rbp, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r12
        pushq   %\reg
        .endr
        movq    %rax, %rbx
        movq    %rsp, %rbp
        call    flip_has_stepped_aside
        testb   %al, %al
        jnz     2f

        xorl    %edi, %edi
        movl    $STACK_BYTES, %esi
        movl    $READ_WRITE, %edx
        movl    $PRIVATE_ANONYMOUS, %r10d
        movq    $-1, %r8
        xorl    %r9d, %r9d
        movl    $__NR_mmap, %eax
        syscall
        movq    %rax, %r12
        testq   %rax, %rax
        js      2f

        leaq    STACK_BYTES(%r12), %rsp
        movq    %rbx, %rdi
        call    flip_before_raw_exit
        movq    %rbp, %rsp

        movq    %r12, %rdi
        movl    $STACK_BYTES, %esi
        movl    $__NR_munmap, %eax
        syscall

2:      movq    %rbx, %rax
        .irp    reg, r12, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rbp, rbx
        popq    %\reg
        .endr
        ret

        .section .note.GNU-stack, "", @progbits
