#pragma once

#include <set>
#include <string>

namespace flip::analysis {

// The sources and headers that a module's debug information names. Decoding all its line tables is slow, so
// the result is empty unless one of `file_names` occurs in it. It is also empty for any other kind of file.
std::set<std::string> SourcesIfAnyIsCalled(const std::string& module_path,
                                           const std::set<std::string>& file_names);

}  // namespace flip::analysis
