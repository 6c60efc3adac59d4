// Exits that bypass libc, as those of Go and of the sanitizers do. The kernel stops FLIP's thread with the
// rest, so the profile must be saved before the system call.
#pragma once

namespace flip::runtime {

// Diverts such calls in the modules that are new since the last time. Hold the loader's lock.
void HookRawExits();

}  // namespace flip::runtime
