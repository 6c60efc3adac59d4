#pragma once

#include <filesystem>
#include <string>

namespace flip::report {

// Decides for all commands which files no output may take the place of, and throws Error for those. `name` is
// what the user has written, and `file` where its links lead.
void RefuseToReplace(const std::string& name, const std::filesystem::path& file);

}  // namespace flip::report
