// Functions that may be left without their exit hook, which makes Score-P and TAU abort.
#pragma once

#include "analysis/select/model/model.h"
#include "analysis/select/model/units.h"

namespace flip::analysis::selection {

// Those that may lie between a caller of setjmp and a caller of longjmp, of the functions that ran.
UnitSet LeftByLongjmp(const Recording& recording, const UnitIds& ids, size_t units);

// Whether a sample found the program throwing an exception.
bool WasSeenThrowing(const Profile& profile);

}  // namespace flip::analysis::selection
