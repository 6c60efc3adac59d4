// Jumped to just before an exit, with its number in %rax, its status in %rdi and the address of the `syscall`
// in %rcx. It works on a stack of its own: a goroutine's has little room, and a thread's may be gone.
// An exit can fail under a seccomp filter, so the registers that it keeps are kept once FLIP has stepped aside.

#include <asm/prctl.h>
#include <asm/unistd.h>

#define STACK_BYTES 0x40000
#define READ_WRITE 3
#define PRIVATE_ANONYMOUS 0x22
#define NO_OPERATION -1
#define BAD_ADDRESS -14

        .text
        .globl  flip_raw_exit
        .hidden flip_raw_exit

flip_raw_exit:
        movq    flip_has_stepped_aside(%rip), %r11
        cmpb    $0, (%r11)
        jne     3f

        movq    %rax, %rbx
        movq    %rdi, %r13
        movq    %rcx, %r14
        movq    %rsp, %rbp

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

        // glibc keeps a thread's variables on its stack. They are still there if the thread pointer can be read,
        // which the kernel tries before it rejects the operation, and points to itself.
        movl    $ARCH_GET_FS, %edi
        movq    %r12, %rsi
        movl    $__NR_arch_prctl, %eax
        syscall
        movl    $NO_OPERATION, %edi
        movq    (%r12), %rsi
        testq   %rsi, %rsi
        jz      1f
        xorl    %edx, %edx
        movl    $8, %r10d
        movl    $__NR_rt_sigprocmask, %eax
        syscall
        cmpq    $BAD_ADDRESS, %rax
        je      1f
        cmpq    %rsi, (%rsi)
        jne     1f

        leaq    STACK_BYTES(%r12), %rsp
        movq    %rbx, %rdi
        call    flip_before_raw_exit
        movq    %rbp, %rsp

1:      movq    %r12, %rdi
        movl    $STACK_BYTES, %esi
        movl    $__NR_munmap, %eax
        syscall

2:      movq    %rbx, %rax
        movq    %r13, %rdi
        movq    %r14, %rcx
3:      jmp     *%rcx

        .section .note.GNU-stack, "", @progbits
