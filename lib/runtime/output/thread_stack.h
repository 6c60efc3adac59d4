// Finds where another thread is, without stopping it. For the snapshot thread: no heap, no libc.
#pragma once

#include <array>
#include <span>

#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {

using StackBuffer = std::array<FunctionKey, format::kMaxDepth>;

// Both give the outermost frame first. The first is the thread's latest event or sample.
std::span<const FunctionKey> RecordedStack(const ThreadState& thread, StackBuffer& buffer);
// A blocked thread has no samples, so this asks the kernel where it waits. Without that, and with a
// stale record, the stack is empty.
std::span<const FunctionKey> CurrentStack(const ThreadState& thread, Unwinder& unwinder, StackBuffer& buffer,
                                          bool record_is_stale);

}  // namespace flip::runtime
