// fork, exec and the ways to exit.
#pragma once

namespace flip::runtime {

// Call before main. `reset_in_child` runs first in the child of every fork.
void WatchProcessEvents(void (*reset_in_child)());

}  // namespace flip::runtime
