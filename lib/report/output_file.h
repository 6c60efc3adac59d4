#pragma once

#include <functional>
#include <iosfwd>
#include <string>

namespace flip::report {

bool IsStandardOutput(const std::string& path);  // An empty path or "-".

// Throws Error if the two are one file.
void RefuseToOverwrite(const std::string& output, const std::string& input);

// Lets `write` fill the file or standard output. If anything fails it throws Error, and a regular file that
// was there is left as it was.
void WriteOutput(const std::string& path, const std::function<void(std::ostream&)>& write);

}  // namespace flip::report
