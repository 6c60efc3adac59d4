// A running process keeps an empty file in its profile's directory, so that other runs leave that alone. File
// locks would be simpler, but many shared file systems have none. Nothing here uses the heap or libc.
#pragma once

#include <cstdint>

namespace flip::runtime {

// Other machines cannot see the process, so they go by when it last called MarkPresence().
inline constexpr uint64_t kPresencePeriodNs = 60'000'000'000;

void MarkPresence(long directory);
void UnmarkPresence(long directory);

// Whether a process other than this one is present. It removes the files of those that were killed.
bool IsAnotherPresent(long directory);

}  // namespace flip::runtime
