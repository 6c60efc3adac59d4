// The entry point of lib/flip/libflip-sources.so. The runtime loads it only for a filter with file rules, so
// that other runs keep libdw out of the program.
#pragma once

#include <cstddef>
#include <cstdint>

// Calls `emit` for each of the `count` function addresses whose source file is known. `file` is valid only
// during that call. Never throws.
extern "C" __attribute__((visibility("default"))) void flip_source_files(
    const char* module_path, const uint32_t* addresses, size_t count,
    void (*emit)(void* context, size_t index, const char* file), void* context);
