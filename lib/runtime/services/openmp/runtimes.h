// Finds the OpenMP runtimes and tools that the program would reach without FLIP.
#pragma once

#include <span>
#include <vector>

namespace flip::runtime {

// From now on the library that holds `code` is left out of call paths.
void NoteOpenMpRuntime(const void* code);

struct Provider {
  std::vector<void*> definitions;  // For one that it lacks, that of a later library, or null.
  bool is_llvm_runtime;
};

// The libraries that came after FLIP and define any of `symbols`, in that order. It neither waits for
// a dlopen, whose constructors may be waiting for this thread, nor makes the loader run a constructor.
std::vector<Provider> FindProviders(std::span<const char* const> symbols);

// These two take the loader's lock, and are null if there is no definition.
// The one that the global scope has after FLIP's.
void* FindNext(const char* symbol);
// The first in the library that holds `code`, which must have begun to run, or in those that it needs.
void* FindFrom(const void* code, const char* symbol);

}  // namespace flip::runtime
