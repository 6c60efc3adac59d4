#pragma once

#include "format/reader.h"

namespace flip::analysis {

// The CPU time in which a thread may have been in step with the kernel's tick. All its samples then fall on
// one moment of the program's cycle, so they tell no more than a single one of that weight would.
double InStepNs(const format::Thread& thread);

}  // namespace flip::analysis
