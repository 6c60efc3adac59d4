// Exits that bypass libc, as those of Go and of the sanitizers do. The kernel stops FLIP's thread with the
// rest, so the profile must be saved before the system call.
#pragma once

namespace flip::runtime {

// Diverts such calls in the modules that are new since the last time. Hold the loader's lock.
void HookRawExits();

// Saves the profile if system call `number` is about to end the process. Returns the call to make instead.
extern "C" long flip_before_system_call(long number);

}  // namespace flip::runtime
