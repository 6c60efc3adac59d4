// The start and end of the program's threads.
#pragma once

namespace flip::runtime {

// Takes on the calling thread, the first, and every thread created from now on. Returns false on failure.
bool WatchThreads();

}  // namespace flip::runtime
