// Functions and labels as the tool sees them.
#pragma once

#include "flip/tool.h"
#include "runtime/modules/registry.h"
#include "runtime/services/tool/once.h"

namespace flip::runtime {

struct ToolRegion {
  Once registration;
  bool wanted;
  flip_tool_region shown;
};

inline constinit ToolRegion* tool_regions = nullptr;  // Indexed by FunctionId.

// Safe at any sled. OpenMP's waits are left out: FLIP learns of their ends late, and tools have OMPT for
// them.
inline bool ToolMayWant(FunctionId function) {
  const ToolRegion& region = tool_regions[function];
  return function >= kOtherRegionsLabel && (!region.registration.done() || region.wanted);
}

// These are for a Visit. The first fills in all but `data`, and throws std::bad_alloc.
void DescribeRegion(FunctionId function, flip_tool_region& region);
const void* AddressOf(FunctionId function);

}  // namespace flip::runtime
