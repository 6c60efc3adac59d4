// What the names of functions and libraries tell about GPUs and annotations.
#pragma once

#include <string>
#include <string_view>

namespace flip::analysis {

// A device's driver or runtime, whose inner functions mean nothing to the user.
bool IsDriverLibrary(std::string_view module);
bool IsDriverSymbol(std::string_view symbol);  // nvcc links CUDA's runtime into the program.

// One that launches kernels for its caller, such as cuBLAS.
bool IsKernelLibrary(std::string_view module);

// The functions of NVTX and Kokkos that begin a region for their caller, and return at once.
bool OpensRanges(std::string_view symbol);

// Code that only passes on a launch or a copy: the compiler's stubs, and the templates of Kokkos and its
// like.
bool PassesWorkOn(std::string_view symbol);

// Demangled. That of OpenMP is its function and line.
std::string KernelName(std::string_view symbol);

}  // namespace flip::analysis
