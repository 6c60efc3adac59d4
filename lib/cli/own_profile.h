#pragma once

#include <string>

namespace flip::cli {

// The jobs of an array all ask for NAME.flip, which only one of them has. In a batch job whose own profile
// lies beside `path` as NAME.NUMBER.flip, this says so.
void WarnIfOfAnotherJob(const std::string& path);

}  // namespace flip::cli
