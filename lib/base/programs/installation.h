#pragma once

#include <filesystem>
#include <string_view>

namespace flip {

// The absolute path of a file in the `lib` of this program's installation. Throws Error if it is missing.
std::filesystem::path InstalledFile(std::string_view name);

}  // namespace flip
