#pragma once

#include "runtime/record/unwinder.h"

namespace flip::runtime {

class Recorder;

enum class StackUse {
  kSample,   // Where the thread is.
  kCallers,  // Of something that is being entered, so the thread is not waiting.
};

// Turns a thread's real stack into its call path. Open regions come between the frames, the OpenMP runtime
// gives way to what it is waiting for, and a worker's frames hang under those of the region's opener.
//
// It may use `unwinder`, which ends the life of `real`. The result is valid until the next call or walk.
Stack LogicalStack(const Recorder& recorder, Unwinder& unwinder, const Stack& real, StackUse use);

// The part of a worker's path that its team's openers give it. It is incomplete if the region is over.
// `trail` starts at the opener's registers.
Stack PathOfOpeners(const Recorder& worker, Unwinder& unwinder, Trail& trail);

// LogicalStack() for a sample of another thread. If that runs meanwhile the path may be wrong, but nothing
// worse.
Stack LogicalStackOfOther(const Recorder& recorder, Unwinder& unwinder, const Stack& real,
                          std::span<StackFrame> buffer);

}  // namespace flip::runtime
