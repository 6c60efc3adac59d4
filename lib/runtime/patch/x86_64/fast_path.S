// The usual case of Recorder::Enter() and Recorder::Exit(), and the way to them for every other case.
// All registers but the flags are preserved. Nothing below the stack pointer is live here.

#include "runtime/record/layout.h"

#define FLIP_RED_ZONE 128

// ---- A template that is copied next to each module, so that stubs reach it with direct jumps. ----
// It never runs here, but the unwind table of each copy leads to these entries.

        .section .data.rel.ro, "aw", @progbits

.macro LABEL name
        .globl  \name
        .hidden \name
\name:
.endm

// Leaves for \busy unless this thread owns the recorder and it is idle. Uses %rax.
.macro ACQUIRE busy
        movq    %fs:0, %rax
        cmpq    %rax, %gs:FLIP_HOT_GATE
        jne     \busy
        movq    %rsp, %gs:FLIP_HOT_GATE
.endm

.macro RELEASE
        movq    %fs:0, %rax
        movq    %rax, %gs:FLIP_HOT_GATE
.endm

// Charges the time since the last event to the timing in %rsi. Uses %rax and %rdx.
.macro CHARGE_TIME
        rdtsc
        shlq    $32, %rdx
        orq     %rax, %rdx
        movq    %rdx, %rax
        subq    %gs:FLIP_HOT_LAST_CYCLE, %rax
        addq    %gs:FLIP_HOT_EVENT_CYCLES, %rdx
        addq    %rax, FLIP_TIMING_SELF_CYCLES(%rsi)
        movq    %rdx, %gs:FLIP_HOT_LAST_CYCLE
.endm

.macro SAVE
        .irp    reg, rax, rdx, rsi
        pushq   %\reg
        .cfi_adjust_cfa_offset 8
        .endr
.endm

.macro RESTORE
        .irp    reg, rsi, rdx, rax
        popq    %\reg
        .cfi_adjust_cfa_offset -8
        .endr
.endm

// To the unwinder, a stub's step of \skipped bytes down the stack belongs to the frame that undoes it.
.macro BEGIN_FRAME skipped
        .cfi_startproc
        .cfi_def_cfa_offset 8+\skipped
        .cfi_offset %rip, -8-\skipped
.endm

// Also undoes a stub's step of \skipped bytes down the stack.
.macro RETURN skipped
.if \skipped
        ret     $\skipped
.else
        ret
.endif
.endm

// The function's stack pointer is \above + \skipped bytes above ours.
.macro EXIT above, skipped, general
        BEGIN_FRAME \skipped
        SAVE
        ACQUIRE 2f
        movq    %gs:FLIP_HOT_TOP, %rax
        leaq    24+\above+\skipped(%rsp), %rdx
        cmpq    %rdx, FLIP_FRAME_SP(%rax)
        jne     1f
        movq    FLIP_FRAME_TIMING(%rax), %rsi
        movq    FLIP_FRAME_TIMING-FLIP_FRAME_SIZE(%rax), %rdx
        subq    $FLIP_FRAME_SIZE, %rax
        movq    %rax, %gs:FLIP_HOT_TOP
        movq    %rdx, %gs:FLIP_HOT_CURRENT
        CHARGE_TIME
        RELEASE
        RESTORE
        RETURN  \skipped
        .cfi_adjust_cfa_offset 24
1:      RELEASE
2:      RESTORE
LABEL   flip_template_\general
        jmp     *.L\general(%rip)
        .cfi_endproc
.endm

        .balign 64
LABEL   flip_template_begin

// Called by a stub that has saved %rcx and put the function's id in it.
LABEL   flip_template_enter
        BEGIN_FRAME 0
        SAVE
        ACQUIRE 5f
        movq    %gs:FLIP_HOT_CURRENT, %rsi
        xorq    FLIP_TIMING_CALLEE_KEY(%rsi), %rcx
        movq    %gs:FLIP_HOT_MASK, %rdx
        movq    %gs:FLIP_HOT_BUCKETS, %rax
        andq    %rcx, %rdx
        movq    (%rax,%rdx,8), %rdx
1:      testq   %rdx, %rdx
        jz      4f
        cmpq    %rcx, FLIP_TIMING_KEY(%rdx)
        jne     2f
        movq    %gs:FLIP_HOT_TOP, %rax
        leaq    40(%rsp), %rcx
        cmpq    %rcx, FLIP_FRAME_SP(%rax)
        jbe     3f                              // The innermost frame is over.
        cmpq    $1, %gs:FLIP_HOT_CREDIT
        jle     3f
        decq    %gs:FLIP_HOT_CREDIT
        addq    $FLIP_FRAME_SIZE, %rax
        movq    %rcx, FLIP_FRAME_SP(%rax)
        movq    %rdx, FLIP_FRAME_TIMING(%rax)
        movq    %rax, %gs:FLIP_HOT_TOP
        movq    %rdx, %gs:FLIP_HOT_CURRENT
        incq    FLIP_TIMING_CALLS(%rdx)
        CHARGE_TIME
        RELEASE
        RESTORE
        ret
        .cfi_adjust_cfa_offset 24
2:      movq    FLIP_TIMING_NEXT(%rdx), %rdx
        jmp     1b
3:      movq    FLIP_TIMING_KEY(%rdx), %rcx
4:      xorq    FLIP_TIMING_CALLEE_KEY(%rsi), %rcx
        RELEASE
5:      RESTORE
LABEL   flip_template_general_enter
        jmp     *.Lgeneral_enter(%rip)
        .cfi_endproc

// Jumped to in place of the function's `ret`.
        .balign 64
LABEL   flip_template_exit
        EXIT    0, 0, general_exit

// Called before a tail call, by a stub that has stepped over the red zone.
        .balign 64
LABEL   flip_template_tail_exit
        EXIT    8, FLIP_RED_ZONE, general_tail_exit

        .balign 8
.Lgeneral_enter:        .quad   general_enter
.Lgeneral_exit:         .quad   general_exit
.Lgeneral_tail_exit:    .quad   general_tail_exit
LABEL   flip_template_end

// ---- The way into C++, which is compiled without vector registers. ----

        .text

// Calls \handler(sp, id, fp). The stack may be misaligned at the sled.
.macro GENERAL name, above, skipped, handler
        .type   \name, @function
\name:
        BEGIN_FRAME \skipped
        endbr64
        pushq   %rbp
        .cfi_adjust_cfa_offset 8
        .cfi_rel_offset %rbp, 0
        movq    %rsp, %rbp
        .cfi_def_cfa_register %rbp
        .irp    reg, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        pushq   %\reg
        .endr
        andq    $-16, %rsp
        leaq    8+\above+\skipped(%rbp), %rdi
        movl    %ecx, %esi
        movq    (%rbp), %rdx
        call    \handler
        leaq    -72(%rbp), %rsp
        .irp    reg, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp
        popq    %\reg
        .endr
        .cfi_def_cfa %rsp, 8+\skipped
        .cfi_restore %rbp
        RETURN  \skipped
        .cfi_endproc
        .size   \name, .-\name
.endm

        GENERAL general_enter, 16, 0, flip_native_enter
        GENERAL general_exit, 0, 0, flip_native_exit
        GENERAL general_tail_exit, 8, FLIP_RED_ZONE, flip_native_exit

        .section .note.GNU-stack, "", @progbits
