// Finds the OpenMP runtimes and tools that the program would reach without FLIP. It calls the loader.
#pragma once

namespace flip::runtime {

// From now on the library that holds `code` is left out of call paths.
void NoteOpenMpRuntime(const void* code);

// The first definition in a loaded library or in those that it needs, unless that is FLIP's own; else null.
void* FindInLibrary(const char* library, const char* symbol);

// The definition that the global scope has after FLIP's, or null.
void* FindNext(const char* symbol);

// The loader's name for the library that holds `address`; null if there is none.
const char* LibraryAt(const void* address);

}  // namespace flip::runtime
