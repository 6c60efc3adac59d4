// Unwind tables for a module's moved instructions.
#pragma once

#include "runtime/modules/module.h"

namespace flip::runtime {

// Writes them right behind `code`, the module's stubs.
void WriteMovedFrames(const Module& module, AddressRange code);

}  // namespace flip::runtime
