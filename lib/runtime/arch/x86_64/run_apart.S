// flip_run_apart(function, argument, area, features) calls function(argument) on the stack that ends at `area`,
// with the floating-point state that the ABI promises. The program's whole state waits in `area` meanwhile.

#include "runtime/arch/x86_64/run_apart.h"

// Every component but the protection keys, which are slow to load and no business of a tool's.
.macro COMPONENTS
        movl    $~(1 << 9), %eax
        movl    $-1, %edx
.endm

        .text
        .globl  flip_run_apart
        .hidden flip_run_apart
        .type   flip_run_apart, @function
flip_run_apart:
        .cfi_startproc
        pushq   %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        movq    %rsp, %rbp
        .cfi_def_cfa_register %rbp
        movq    %rdx, %rsp
        pushq   %rcx
        pushq   $0x1f80
        stmxcsr 4(%rsp)

        COMPONENTS
        testl   $FLIP_HAS_XSAVEC, %ecx
        jz      1f
        xsavec64 16(%rsp)
        jmp     3f
1:      testl   $FLIP_HAS_XSAVE, %ecx
        jz      2f
        xsave64 16(%rsp)
        jmp     3f
2:      fxsave64 16(%rsp)

3:      fninit
        ldmxcsr (%rsp)
        testl   $FLIP_HAS_AVX, %ecx
        jz      4f
        vzeroupper
4:      movq    %rdi, %rax
        movq    %rsi, %rdi
        call    *%rax

        testl   $FLIP_HAS_XSAVE, 8(%rsp)
        jz      5f
        COMPONENTS
        xrstor64 16(%rsp)
        jmp     6f
5:      fxrstor64 16(%rsp)
6:      ldmxcsr 4(%rsp)
        leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   flip_run_apart, .-flip_run_apart

        .section .note.GNU-stack, "", @progbits
