// Memory for generated code, and write access to the program's. Usable from any context.
#pragma once

#include <cstddef>

#include "runtime/modules/module.h"

namespace flip::runtime {

// Writable pages that a 32-bit jump from anywhere in `sources` can reach. Empty if there is no room.
AddressRange MapWithinReach(AddressRange sources, size_t bytes);

// Both return 0 or the negated error number. The code stays executable, since other threads may be in it.
long MakeCodeWritable(AddressRange code);
long ProtectCode(AddressRange code);
long ProtectConstants(AddressRange data);

inline constexpr std::string_view kUnwritableRemedy =
    "; FLIP rewrites code in memory, so run it where that is allowed (no SELinux execmod or execmem denial, "
    "PR_SET_MDWE or MemoryDenyWriteExecute)";

// Throws Error if `result`, of MakeCodeWritable(), is a failure. It allocates then.
void RequireWritable(long result, const std::string& owner);

// Makes every thread see the code as it is now.
void SynchronizeCores();

}  // namespace flip::runtime
