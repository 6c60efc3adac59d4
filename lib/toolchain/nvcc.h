// nvcc leaves host code to GCC or Clang. FLIP's flags are for that compiler, and nvcc only passes them on.
#pragma once

#include "toolchain/compiler_call.h"

namespace flip::toolchain {

// What nvcc is going to ask of its host compiler.
CompilerCall HostCallOf(const CompilerCall& nvcc);

// The words that make nvcc give `flags` to its host compiler.
Words PassThroughNvcc(const Words& flags);

}  // namespace flip::toolchain
