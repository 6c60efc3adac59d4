// exec and the ways to exit.
#pragma once

namespace flip::runtime {

// Call before main.
void WatchProcessEvents();

// For the system calls exit_group, exit, execve and execveat. The last two return as libc does.
void SaveAtExit();
void BeforeRawThreadExit();
int RawExec(const char* path, char* const* words, char* const* environment);
int RawExecAt(int directory, const char* path, char* const* words, char* const* environment, int flags);

}  // namespace flip::runtime
