// One function in the source can have several names in the binary.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace flip::analysis {

// Where the digit of a constructor's C1 or C2, or of a destructor's D1 or D2, lies in a mangled name.
std::optional<size_t> StructorDigit(const std::string& symbol);

}  // namespace flip::analysis
