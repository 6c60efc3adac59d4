// The flags of `flip cc --profile`, which leave the sleds out of a profile's most called functions.
#pragma once

#include <string>

#include "cli/compiler_family.h"

namespace flip::cli {

// The first call chooses the functions and lists them inside the profile, so that later ones need not load
// it. Throws Error.
Words SledExemptionFlags(const std::string& profile, CompilerFamily family);

}  // namespace flip::cli
