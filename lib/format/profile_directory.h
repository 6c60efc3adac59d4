#pragma once

#include <string>
#include <vector>

namespace flip::format {

// The process files of a profile, sorted, and at least one. `path` is its directory or one such file.
// Throws Error.
std::vector<std::string> ListProcessFiles(const std::string& path);

}  // namespace flip::format
