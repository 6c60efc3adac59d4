// The usual case of Recorder::Enter() and Recorder::Exit(), and the way to them for every other case.
// All registers but the flags are preserved. Nothing below the stack pointer is live here.

#include "runtime/record/layout.h"

// A tail stub steps over the red zone, and pushes the target of the jump.
#define FLIP_TAIL_STEP (128 + 8)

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

.macro SAVE registers:vararg
        .irp    reg, \registers
        pushq   %\reg
        .cfi_adjust_cfa_offset 8
        .endr
.endm

.macro RESTORE registers:vararg
        .irp    reg, \registers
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
        SAVE    rax, rdx, rsi
        ACQUIRE 2f
        movq    %gs:FLIP_HOT_TOP, %rax
        leaq    24+\above+\skipped(%rsp), %rdx
        cmpq    %rdx, FLIP_FRAME_SP(%rax)
        jne     1f
        movq    FLIP_FRAME_TIMING(%rax), %rsi
.if \skipped
        incq    FLIP_TIMING_UNFOLLOWED(%rsi)
        movq    %rsi, %gs:FLIP_HOT_TAIL_TIMING
        movq    %rdx, %gs:FLIP_HOT_TAIL_SP
        movq    (%rdx), %rdx
        movq    %rdx, %gs:FLIP_HOT_TAIL_RETURN
        movq    32(%rsp), %rdx
        movq    %rdx, %gs:FLIP_HOT_TAIL_TARGET
.endif
        movq    FLIP_FRAME_TIMING-FLIP_FRAME_SIZE(%rax), %rdx
        subq    $FLIP_FRAME_SIZE, %rax
        movq    %rax, %gs:FLIP_HOT_TOP
        movq    %rdx, %gs:FLIP_HOT_CURRENT
        CHARGE_TIME
        RELEASE
        RESTORE rsi, rdx, rax
        RETURN  \skipped
        .cfi_adjust_cfa_offset 24
1:      RELEASE
2:      RESTORE rsi, rdx, rax
LABEL   flip_template_\general
        jmp     *.L\general(%rip)
        .cfi_endproc
.endm

        .balign 64
LABEL   flip_template_begin

// Called by a stub that has saved %rcx and put the function's id in it.
// Its keys are those of Recorder::FindTiming(). One for a frame that is over is never known.
LABEL   flip_template_enter
        BEGIN_FRAME 0
        SAVE    rax, rdx, rsi, rdi
        ACQUIRE .Lbusy
        cmpq    $1, %gs:FLIP_HOT_CREDIT
        jle     .Lunknown
        leaq    48(%rsp), %rsi                  // The function's stack pointer.
.Lmake_key:
        movq    %gs:FLIP_HOT_ANNOTATIONS, %rax
        movq    FLIP_ANNOTATIONS_REGION_DEPTH(%rax), %rdi       // With the team's number.
        movzbl  %dil, %edx
        addq    FLIP_ANNOTATIONS_REGION_KEYS(%rax,%rdx,8), %rdi
        movq    %gs:FLIP_HOT_MULTIPLIER, %rdx
        imulq   %rdx, %rdi
        cmpq    %rsi, %gs:FLIP_HOT_TAIL_SP
        je      .Lmay_follow_tail_call
.Lordinary_call:
        addq    (%rsi), %rdi
        imulq   %rdx, %rdi
        movq    %gs:FLIP_HOT_TOP, %rax
        subq    %rsi, %rdi
        addq    FLIP_FRAME_SP(%rax), %rdi
        movq    FLIP_FRAME_TIMING(%rax), %rax
.Llook_up:
        imulq   %rdx, %rdi
        xorq    FLIP_TIMING_CALLEE_KEY(%rax), %rdi
        xorq    %rcx, %rdi
        movq    %rdi, %rdx                      // See Folded() in known_paths.cc.
        shrq    $32, %rdx
        xorl    %edi, %edx
        andq    %gs:FLIP_HOT_MASK, %rdx
        movq    %gs:FLIP_HOT_BUCKETS, %rax
        movq    (%rax,%rdx,8), %rdx
.Ltry_path:
        testq   %rdx, %rdx
        jz      .Lunknown
        cmpq    %rdi, FLIP_PATH_KEY(%rdx)
        jne     .Lnext_path
        cmpb    $0, FLIP_PATH_HAS_CHECKS(%rdx)
        jne     .Lcheck_path
.Lknown:
        movq    FLIP_PATH_TIMING(%rdx), %rdx
        movq    %gs:FLIP_HOT_TOP, %rax
        decq    %gs:FLIP_HOT_CREDIT
        addq    $FLIP_FRAME_SIZE, %rax
        movq    %rsi, FLIP_FRAME_SP(%rax)
        movq    %rdx, FLIP_FRAME_TIMING(%rax)
        movq    FLIP_FRAME_TIMING-FLIP_FRAME_SIZE(%rax), %rsi
        movq    %rax, %gs:FLIP_HOT_TOP
        movq    %rdx, %gs:FLIP_HOT_CURRENT
        incq    FLIP_TIMING_CALLS(%rdx)
        CHARGE_TIME
        RELEASE
        RESTORE rdi, rsi, rdx, rax
        ret
        .cfi_adjust_cfa_offset 32

// Every check is first taken for one of a return address. The other kinds fail that, and so does the end.
.Lcheck_path:
        leaq    FLIP_PATH_CHECKS(%rdx), %rdi
.Lcheck:
        .rept   4
        movl    FLIP_CHECK_OFFSET(%rdi), %eax
        addq    $FLIP_CHECK_SIZE, %rdi
        movq    (%rsi,%rax), %rax
        cmpq    %rax, FLIP_CHECK_VALUE-FLIP_CHECK_SIZE(%rdi)
        jne     .Lother_check
        .endr
        jmp     .Lcheck
.Lother_check:
        cmpl    $FLIP_CHECK_END, FLIP_CHECK_KIND-FLIP_CHECK_SIZE(%rdi)
        jne     1f
        movq    FLIP_CHECK_VALUE-FLIP_CHECK_SIZE(%rdi), %rax
        addq    %rax, %gs:FLIP_HOT_CHECKS_MADE
        jmp     .Lknown
1:      cmpl    $FLIP_CHECK_FRAME_POINTER, FLIP_CHECK_KIND-FLIP_CHECK_SIZE(%rdi)
        ja      .Lend_tail_call
        cmoveq  %rbp, %rax
        subq    %rsi, %rax
        cmpq    %rax, FLIP_CHECK_VALUE-FLIP_CHECK_SIZE(%rdi)
        jne     2f
        cmpl    $FLIP_CHECK_RETURN, FLIP_CHECK_KIND-FLIP_CHECK_SIZE(%rdi)
        jne     .Lcheck
2:      movq    FLIP_PATH_KEY(%rdx), %rdi
.Lnext_path:
        movq    FLIP_PATH_NEXT(%rdx), %rdx
        jmp     .Ltry_path

.Lmay_follow_tail_call:
        movq    (%rsi), %rax
        cmpq    %rax, %gs:FLIP_HOT_TAIL_RETURN
        jne     .Lordinary_call
        addq    %gs:FLIP_HOT_TAIL_TARGET, %rdi
        movq    %gs:FLIP_HOT_TAIL_TIMING, %rax
        jmp     .Llook_up
.Lend_tail_call:
        movq    $0, %gs:FLIP_HOT_TAIL_SP
        movq    FLIP_CHECK_VALUE-FLIP_CHECK_SIZE(%rdi), %rax
        addq    %rax, %gs:FLIP_HOT_CHECKS_MADE
        cmpl    $FLIP_CHECK_TAIL_CALL, FLIP_CHECK_KIND-FLIP_CHECK_SIZE(%rdi)
        jne     .Lmake_key
        movq    %gs:FLIP_HOT_TAIL_TIMING, %rax
        decq    FLIP_TIMING_UNFOLLOWED(%rax)
        jmp     .Lknown

.Lunknown:
        RELEASE
.Lbusy: RESTORE rdi, rsi, rdx, rax
LABEL   flip_template_general_enter
        jmp     *.Lgeneral_enter(%rip)
        .cfi_endproc

// Jumped to in place of the function's `ret`.
        .balign 64
LABEL   flip_template_exit
        EXIT    0, 0, general_exit

// Called before a tail call, by a stub that has taken that step.
        .balign 64
LABEL   flip_template_tail_exit
        EXIT    8, FLIP_TAIL_STEP, general_tail_exit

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
        GENERAL general_tail_exit, 8, FLIP_TAIL_STEP, flip_native_tail_exit

        .section .note.GNU-stack, "", @progbits
