// Where FLIP's signal handlers return to. Debuggers and libgcc know a signal frame by these exact bytes.
        .text
        nop                             // An unwinder looks one byte back, and must find no function there.
        .globl  flip_return_from_signal
        .hidden flip_return_from_signal
flip_return_from_signal:
        movq    $15, %rax
        syscall

        .section .note.GNU-stack, "", @progbits
