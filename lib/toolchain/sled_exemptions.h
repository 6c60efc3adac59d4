// The flags of `flip cc --profile`, which leave the sleds out of a profile's most called functions.
#pragma once

#include <filesystem>
#include <ostream>
#include <string>

#include "toolchain/compiler_family.h"

namespace flip::toolchain {

// The list is a file that users may edit.
void WriteExemptionList(const Words& symbols, std::ostream& out);

// Clang and GCC each read a file in their own format, for which it calls `write`. Throws Error.
using WriteFile = void (*)(const std::string& path, const std::string& text);
Words ExemptionFlags(const std::filesystem::path& list, CompilerFamily family, WriteFile write);

}  // namespace flip::toolchain
