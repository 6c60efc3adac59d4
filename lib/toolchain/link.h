// The link of `flip cc`, and its look at the result.
#pragma once

#include "toolchain/compiler_call.h"

namespace flip::toolchain {

// Runs `command`. Then gives the output's functions a true entry, and warns of those that cannot be counted.
void Link(const Words& command, const CompilerCall& call);

}  // namespace flip::toolchain
