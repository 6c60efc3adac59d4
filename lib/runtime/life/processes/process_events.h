// exec and the ways to exit.
#pragma once

namespace flip::runtime {

// Call before main. `reset_in_child` runs first in the child of every fork.
void WatchProcessEvents(void (*reset_in_child)());

// For the system calls exit_group, exit, execve and execveat. The last two return as libc does.
void SaveAtExit();
void BeforeRawThreadExit();
int RawExec(const char* path, char* const* words, char* const* environment);
int RawExecAt(int directory, const char* path, char* const* words, char* const* environment, int flags);

}  // namespace flip::runtime
