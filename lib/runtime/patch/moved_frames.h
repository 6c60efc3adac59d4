// Unwind tables for a module's moved instructions.
#pragma once

#include <cstddef>

#include "runtime/modules/module.h"

namespace flip::runtime {

inline constexpr size_t kMovedFramesBytes = 256;

// Writes an .eh_frame_hdr and an .eh_frame right behind `code`, the module's stubs.
void WriteMovedFrames(const Module& module, AddressRange code);

}  // namespace flip::runtime
