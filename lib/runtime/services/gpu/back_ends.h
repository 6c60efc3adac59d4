// How the back ends find their way into a program. All of this runs under the loader's lock.
#pragma once

#include <span>

#include "runtime/modules/linked_object.h"

namespace flip::runtime::gpu {

// Whether the settings allow it.
bool IsWanted();

bool IsLibrary(const Module& module, std::string_view file_prefix);

// Leads the calls that modules make of a library's `function` to `stand_in`. Those of a generation up to
// `done` are left alone. Returns the library's own, or null if it has none.
void* Redirect(const Module& library, const char* function, void* stand_in, uint64_t done);

// Returns whether it has loaded a library.
bool LoadCudaBackEnd(bool process_has_sleds);
void WatchForCudaUsers(uint64_t done);
void WatchOffloadCalls(uint64_t done);
bool IsAttachingCuda();

}  // namespace flip::runtime::gpu
