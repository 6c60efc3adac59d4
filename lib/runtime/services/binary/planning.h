// --patch-binary: gives modules without sleds a plan that has some. One thread at a time, with signals
// blocked.
#pragma once

#include <span>

#include "runtime/modules/module.h"

namespace flip::runtime {

// Whether the environment asks for it, even with a value that is going to be refused.
bool PatchBinaryIsRequested();

// For modules that have just been loaded and have not run. The first call is with those of start-up, and
// reads the settings. Throws Error.
void PlanPatches(std::span<Module* const> modules);

// Keeps libraries that FLIP has just loaded for itself, such as a tool's, from being patched.
void SpareUnlistedLibraries();

}  // namespace flip::runtime
