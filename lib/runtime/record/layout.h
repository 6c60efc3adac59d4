// Offsets that the assembly fast path shares with recorder.h, which checks them.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum): the assembler reads these too.
#define FLIP_HOT_GATE 0
#define FLIP_HOT_TOP 8
#define FLIP_HOT_CURRENT 16
#define FLIP_HOT_LAST_CYCLE 24
#define FLIP_HOT_EVENT_CYCLES 32
#define FLIP_HOT_CREDIT 40
#define FLIP_HOT_BUCKETS 48
#define FLIP_HOT_MASK 56

#define FLIP_FRAME_SP 0
#define FLIP_FRAME_TIMING 8
#define FLIP_FRAME_SIZE 16

#define FLIP_TIMING_KEY 0
#define FLIP_TIMING_NEXT 8
#define FLIP_TIMING_CALLEE_KEY 16
#define FLIP_TIMING_CALLS 24
#define FLIP_TIMING_SELF_CYCLES 32
// NOLINTEND(modernize-macro-to-enum)
