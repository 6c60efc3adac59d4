#pragma once

#include <string_view>

#include "analysis/profile.h"

namespace flip::analysis {

// What follows the parent's name, as in `solve(Grid&) [OpenMP 2]`.
inline constexpr std::string_view kOutlinedTag = " [OpenMP";

// Names the functions that compilers make of OpenMP constructs after the function that holds the construct.
// Where the symbol does not tell which that is, the heaviest call path does. Call it when all have names.
void NameOutlinedFunctions(Profile& profile);

}  // namespace flip::analysis
