// Carries out the plan for a module that has no sleds. Its own code changes once, before it runs; tiers
// change only in the sleds of its moved code.
#pragma once

#include "base/elf/patch_plan.h"
#include "runtime/modules/module.h"

namespace flip::runtime {

// Fills module.moved_code, and lowers each function's tiers to what is possible. Throws Error.
void PlaceMovedCode(Module& module);
void ReleaseMovedCode(Module& module);

// Leads the functions to their stubs, once the sleds there are ready. Returns one of the hooks, or null if
// there is none. Throws Error.
const Hook* WriteHooks(const Module& module);

// Safe in a signal handler, even if the module is gone.
bool IsInPlace(const Module& module, const Hook& hook);

}  // namespace flip::runtime
