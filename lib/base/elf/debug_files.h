// Where a module's debug information may lie.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/elf/elf_image.h"

namespace flip {

// After the name of a module, or of a copy of it.
inline constexpr std::string_view kDebugFileSuffix = ".debug";

bool HasLines(const ElfImage& image);

// In hexadecimal.
std::string BuildIdDigits(std::string_view build_id);

// The places near a module that GDB searches. `path` has no links, and `image` is null if it cannot be read.
std::array<std::string, 2> DebugFilesBeside(const std::string& path, const ElfImage* image);

}  // namespace flip
