// Runtimes that do for themselves what libc does for other code.
#pragma once

#include "base/settings.h"
#include "runtime/modules/module.h"

namespace flip::runtime {

bool IsGo(const Module& module);
bool IsSanitizer(const Module& module);  // The shared library of one.

// Under Valgrind FLIP only counts, and says so: any time would be that of the emulation, and Valgrind would
// run on in its translation of code that has changed tier.
Settings LimitUnderValgrind(Settings settings);

}  // namespace flip::runtime
