// Finds a frame pointer that is not given: the kernel does not tell a blocked thread's.
#pragma once

#include <cstdint>

#include "runtime/record/stack_reader.h"

namespace flip::runtime {

// For the function that holds `pc`, whose frame is based on that register. 0 if it is not found.
uintptr_t SearchFramePointer(StackReader& stack, uintptr_t pc, uintptr_t sp);

}  // namespace flip::runtime
