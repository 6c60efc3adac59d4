#pragma once

#include <cstddef>

namespace flip::runtime {

// Starts a kernel thread that glibc does not know of, so `run` must use no lock, heap, libc or thread-local
// storage. It has a descriptor table of its own, so the program can neither see nor close its files.
// Signals must be blocked, and stay so in the thread. Returns false on failure, or if `stack` is null.
bool StartBareThread(void* stack, size_t bytes, const char* name, void (*run)(void*), void* argument);

}  // namespace flip::runtime
