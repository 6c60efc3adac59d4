// Does for LLVM's sleds what `flip cc` does after a link, in the modules that it has not linked.
#pragma once

#include <span>

#include "runtime/modules/module.h"

namespace flip::runtime {

// Afterwards, every function that is left in a module's sled map has an entry sled that only calls reach,
// once the module's bypasses are written. For modules that have just been loaded, with signals blocked.
void CheckEntrySleds(std::span<Module* const> modules);

}  // namespace flip::runtime
