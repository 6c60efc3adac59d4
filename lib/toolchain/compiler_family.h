// Which compiler a command runs, and what it can do.
#pragma once

#include <string>

#include "toolchain/compiler_call.h"

namespace flip::toolchain {

// nvcc and hipcc are drivers, with one of the others behind them.
enum class CompilerFamily { kClang, kFlang, kGcc, kNvcc, kHipcc };

// Throws Error if FLIP cannot use the compiler. It is only run if its name does not tell.
CompilerFamily FamilyOf(const CompilerCall& call);

// Such as "22". Throws Error.
std::string MajorVersionOf(const CompilerCall& call);

bool AcceptsXrayShared(const CompilerCall& call);

}  // namespace flip::toolchain
