// The beginning and end of regions, as the API's table points to them. Usable from any context once the
// process is profiled.
#pragma once

#include <cstddef>

namespace flip::runtime {

void BeginRegion(const char* name, size_t size);
void BeginPhase(const char* name, size_t size);
void EndRegion(const char* name, size_t size);

// Makes regions that are open at a fork go on in the child. Call it once.
// Before a fork, and in its child once that has a thread state.
void RememberRegionsForChild();
void InheritRegions();

}  // namespace flip::runtime
