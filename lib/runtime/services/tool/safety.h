// Finds the places where calling libc could deadlock or corrupt the program. Safe at any sled.
#pragma once

#include "runtime/record/unwinder.h"

namespace flip::runtime {

// For the entry points of a replacement of malloc, before any event.
void AddAllocatorFunction(FunctionKey function);
bool IsAllocatorFunction(FunctionKey function);

// False in a signal handler, and in the program's own allocator, as far as the walk shows.
bool MayCallLibc(const Stack& stack);

}  // namespace flip::runtime
