#pragma once

#include "analysis/run/profile.h"

namespace flip::analysis {

// Names the functions that compilers make of OpenMP constructs after the function that holds the construct.
// Where the symbol does not tell which that is, the heaviest call path does. Call it when all have names.
void NameOutlinedFunctions(Profile& profile);

}  // namespace flip::analysis
