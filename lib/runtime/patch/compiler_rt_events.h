// The handler that compiler-rt's trampolines call.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/modules/module.h"

namespace flip::runtime {

// compiler-rt's ids have the object, an executable or library, above the function.
inline constexpr int kXRayFunctionBits = 24;
inline constexpr size_t kMaxXRayObjects = 256;

// `functions` maps an object's ids to FLIP's, and must live for ever. Call before the object is patched.
void SetXRayFunctions(int32_t object, std::span<const FunctionId> functions);

void HandleXRayEvent(int32_t id, int event);

}  // namespace flip::runtime
