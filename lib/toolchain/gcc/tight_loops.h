#pragma once

#include <vector>

#include "toolchain/gcc/assembly.h"

namespace flip::gcc {

// Sleds shift the code around them, and a short loop that comes to straddle two cache lines can take half as
// long again. So this pads in front of each such loop, where it would straddle.
void KeepTightLoopsInOneCacheLine(std::vector<Line>& body);

}  // namespace flip::gcc
