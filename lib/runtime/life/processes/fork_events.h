// The ways to copy the process.
#pragma once

#include <cstdint>

namespace flip::runtime {

// Call before main.
void WatchForks();

// Whether clone() with these flags makes a child like that of fork().
bool ClonesLikeFork(uint64_t flags);

// For a fork that runs no handlers. Both processes call the second, the child with 0.
void BeginBareFork();
void EndBareFork(long result);

}  // namespace flip::runtime
