// The loops in a function's machine code.
#pragma once

#include <cstdint>
#include <functional>

#include "analysis/graph/binary/bodies.h"

namespace flip::analysis {

struct Loops {
  uint32_t count = 0;
  uint32_t depth = 0;
};

// A backward jump alone is no loop: compilers move rare blocks to the end, from where they jump back.
Loops FindLoops(const Body& body, const std::function<bool(const Target& callee)>& returns);

}  // namespace flip::analysis
