// Extends a reset to the processes that have ended, and so cannot take the order.
#pragma once

#include <cstdint>
#include <string>

#include "cli/live/options.h"

namespace flip::cli::live {

// Marks those of this host that `address` stands for and that began before the reset, so that readers of
// `profile` leave out their figures. Throws Error.
void ResetEndedProcesses(const Address& address, const std::string& profile, uint64_t reset_unix_ns);

}  // namespace flip::cli::live
