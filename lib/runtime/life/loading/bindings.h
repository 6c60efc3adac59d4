// Corrects what the loader has bound, where other code that replaces functions would get in FLIP's way.
// Call these under the loader's lock.
#pragma once

#include <span>

#include "runtime/modules/loader.h"

namespace flip::runtime {

// Sends FLIP's own calls straight to libc. A sanitizer or a preloaded library would take them for the
// program's, and is not ready for them before its constructors have run, or in a signal handler.
void BindOwnCallsToLibc(std::span<const LoadedObject> objects);

// An executable that is linked with -pg has a __gmon_start__ of its own, which plug-ins would find before
// FLIP's. Only its first call does anything, and the executable makes that itself.
void HideGprofHook(const LoadedObject& executable);

// A plug-in that is opened with RTLD_DEEPBIND finds libc's functions before FLIP's.
void BindToInterposers(const LoadedObject& plugin, std::span<const LoadedObject> objects);

}  // namespace flip::runtime
