// mlockall(), for the program's memory alone. FLIP's reservations would break `ulimit -l`, or be faulted in.
#pragma once

namespace flip::runtime {

// These return as libc's do.
int LockProgramsMemory(int flags);
int UnlockAllMemory();

}  // namespace flip::runtime
