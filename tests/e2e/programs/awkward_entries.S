// Functions whose first or last bytes are hard to move. Each is long f(long x, long (*callback)(long)).

.macro FUNCTION name, alignment=4
        .p2align \alignment
        .globl  \name
        .type   \name, @function
\name:
        .cfi_startproc
.endm

.macro END name
        .cfi_endproc
        .size   \name, .-\name
.endm

.macro GROW bytes
        subq    $\bytes, %rsp
        .cfi_adjust_cfa_offset \bytes
.endm

.macro SHRINK bytes
        addq    $\bytes, %rsp
        .cfi_adjust_cfa_offset -\bytes
.endm

        .data
total:  .quad   0
label:  .quad   .Lpointed_at

        .section .rodata
        .p2align 2
.Lcases:        .long   .Leven - .Lcases, .Lodd - .Lcases
.Lcases_after_entry:
                .long   .Lcase_after_entry - .Lcases_after_entry
        .p2align 3
.Lwide_cases:   .quad   .Lwide_even - .Lwide_cases, .Lwide_odd - .Lwide_cases
.Lbyte_cases:   .byte   .Lbyte_first - has_byte_table, .Lbyte_last - has_byte_table

        .section .gcc_except_table, "a"
.Lpads: .byte   0xff, 0xff, 1, 4, 0, 1, 2, 0            // One call site, whose landing pad is at byte 2.

        .text

// ---- These can be patched. ----

FUNCTION adds_to_global                                 // An immediate follows the distance.
        addq    $3, total(%rip)
        movq    total(%rip), %rax
        ret
END adds_to_global

FUNCTION branches_early
        testl   %edi, %edi
        jz      1f
        leaq    7(%rdi), %rax
        ret
1:      movl    $99, %eax
        ret
END branches_early

FUNCTION calls_early                                    // Returns where its callee returns to.
        GROW    8
        call    return_address
        subq    calls_early@GOTPCREL(%rip), %rax
        SHRINK  8
        ret
END calls_early

FUNCTION return_address
        movq    (%rsp), %rax
        ret
END return_address

FUNCTION calls_back_early
        GROW    8
        call    *%rsi
        SHRINK  8
        ret
END calls_back_early

FUNCTION short_but_padded
        leal    1(%rdi), %eax
        ret
END short_but_padded

FUNCTION only_jumps
        jmp     .Ljumped_to
END only_jumps

FUNCTION jumped_to
.Ljumped_to:
        endbr64
        leaq    (%rdi,%rdi,2), %rax
        ret
END jumped_to

FUNCTION leaves_conditionally
        movl    %edi, %eax
        andl    $1, %eax
        jnz     .Ljumped_to
        movl    $5, %eax
        ret
END leaves_conditionally

FUNCTION leaves_through_red_zone
        movq    %rsi, -8(%rsp)
        jmp     *-8(%rsp)
END leaves_through_red_zone

FUNCTION switches                                       // No frame tells its jump from a tail call.
        andl    $1, %edi
        leaq    .Lcases(%rip), %rdx
        movslq  (%rdx,%rdi,4), %rax
        addq    %rdx, %rax
        jmp     *%rax
.Leven: setc    %al
        movzbl  %al, %eax
        ret
.Lodd:  movl    $11, %eax
        ret
END switches

FUNCTION passes_flags                                   // Over the calls, all six take both values.
        imulq   $0x35353535, %rdi, %rax
        addl    $0x40000000, %eax
        cmpl    %eax, %edi
        jmp     takes_flags
END passes_flags

FUNCTION takes_flags
        pushfq
        .cfi_adjust_cfa_offset 8
        popq    %rax
        .cfi_adjust_cfa_offset -8
        andl    $0x8d5, %eax
        ret
END takes_flags

FUNCTION passes_red_zone
        movq    %rdi, -8(%rsp)
        movq    %rdi, -128(%rsp)
        movq    %rdi, %rax
        jmp     takes_red_zone
END passes_red_zone

FUNCTION takes_red_zone
        movq    -8(%rsp), %rdx
        movq    -128(%rsp), %rcx
        leaq    (%rdx,%rcx,4), %rdx
        leaq    (%rax,%rdx,4), %rax
        ret
END takes_red_zone

FUNCTION relies_on_flags
        xorl    %eax, %eax
        testb   $1, %dil
        call    keeps_flags
        setz    %al
        ret
END relies_on_flags

FUNCTION relies_on_flags_early                          // Its call starts within its first five bytes.
        xorl    %eax, %eax
        call    keeps_flags
        setz    %al
        ret
END relies_on_flags_early

FUNCTION keeps_flags
        movl    $0, %edx
        ret
END keeps_flags

FUNCTION has_cramped_exit                               // A branch leads to its last byte.
        movl    $1, %eax
        testl   %edi, %edi
        jz      1f
        incl    %eax
1:      ret
END has_cramped_exit

FUNCTION has_wide_table, 0                              // As with -mcmodel=large. It leads to the last 2 bytes.
        pushq   %rbx
        .cfi_adjust_cfa_offset 8
        movl    %edi, %eax
        andl    $1, %edi
        leaq    .Lwide_cases(%rip), %rdx
        addq    (%rdx,%rdi,8), %rdx
        jmp     *%rdx
.Lwide_even:
        addq    $9, %rax
.Lwide_odd:
        popq    %rbx
        .cfi_adjust_cfa_offset -8
        ret
END has_wide_table

// ---- These cannot. ----

FUNCTION has_byte_table, 0                              // Of no known form, and it leads to the third byte.
        xorl    %eax, %eax
.Lbyte_first:
        movl    %eax, %ecx
        incl    %eax
        leaq    .Lbyte_cases(%rip), %rdx
        movzbl  (%rdx,%rcx), %ecx
        addq    has_byte_table@GOTPCREL(%rip), %rcx
        jmp     *%rcx
.Lbyte_last:
        ret
END has_byte_table

FUNCTION too_short, 0
        movl    %edi, %eax
        ret
END too_short

FUNCTION loops_inside, 0
        xorl    %eax, %eax
1:      incl    %eax
        shrl    %edi
        jnz     1b
        ret
END loops_inside

FUNCTION loops_to_entry
1:      shrq    $2, %rdi
        cmpq    $3, %rdi
        ja      1b
        movq    %rdi, %rax
        ret
END loops_to_entry

FUNCTION has_case_after_entry                           // Only the table tells that its third byte is a label.
        xorl    %ecx, %ecx
.Lcase_after_entry:
        incl    %ecx
        movl    %ecx, %eax
        cmpl    $3, %ecx
        je      1f
        leaq    .Lcases_after_entry(%rip), %rdx
        movslq  (%rdx), %rax
        addq    %rdx, %rax
        jmp     *%rax
1:      ret
END has_case_after_entry

FUNCTION has_label_in_data
        xorl    %eax, %eax
.Lpointed_at:
        incl    %eax
        cmpl    $3, %eax
        je      1f
        jmp     *label(%rip)
1:      ret
END has_label_in_data

FUNCTION has_landing_pad_inside
        .cfi_lsda 0x1b, .Lpads
        xorl    %eax, %eax
        addl    $17, %eax
        ret
END has_landing_pad_inside

FUNCTION is_entered_sideways
        incl    %edi
.Lsideways:
        leaq    100(%rdi), %rax
        ret
END is_entered_sideways

FUNCTION enters_sideways                                // This one can be patched.
        addq    $2, %rdi
        jmp     .Lsideways
END enters_sideways

FUNCTION returns_inside
        pushq   %rax
        .cfi_adjust_cfa_offset 8
        call    *%rsi
        popq    %rdx
        .cfi_adjust_cfa_offset -8
        ret
END returns_inside

FUNCTION starts_with_jrcxz
        movl    %edi, %ecx
        jrcxz   1f
        incl    %ecx
1:      movl    %ecx, %eax
        ret
END starts_with_jrcxz

FUNCTION has_data_inside
        movl    $31, %eax
        ret
        .byte   0x06, 0x07
END has_data_inside

// ---- Calls its third argument with the trap flag set. ----

FUNCTION step_through
        GROW    8
        pushfq
        orq     $0x100, (%rsp)
        popfq
        call    *%rdx
        .globl  return_from_stepped
return_from_stepped:
        SHRINK  8
        ret
END step_through

        .section .note.GNU-stack, "", @progbits
