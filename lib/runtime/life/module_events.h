#pragma once

namespace flip::runtime {

// Starts the profiler in a process that has no sleds, unless it has been tried.
void StartWithoutSleds();

}  // namespace flip::runtime
