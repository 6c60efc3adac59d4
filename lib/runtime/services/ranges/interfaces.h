// NVTX and Kokkos each read a variable to find their tool. These answer in its place.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/services/ranges/asker.h"
#include "runtime/services/regions/regions.h"

namespace flip::runtime {

// `asker` has called getenv(), and `value` is what the user has set, or null. They return whether it is to
// load FLIP's library, and then have loaded the user's.
bool OfferToNvtx(const Asker& asker, const char* value);
bool OfferToKokkos(const Asker& asker, std::string_view variable, const char* value, const char* own_library);

void* NvtxEntryPoint();
// Null if neither FLIP nor the user's tool wants that event.
void* KokkosEntryPoint(const char* name);

void ResetNvtxInChild(Profiler& profiler);

// The high byte of an owner is its kind.
inline constexpr RangeOwner kOwnerMask = (RangeOwner{1} << 56) - 1;
inline constexpr RangeOwner kNvtxDomains = RangeOwner{1} << 56;
inline constexpr RangeOwner kNvtxStarted = RangeOwner{2} << 56;
inline constexpr RangeOwner kKokkosRegions = RangeOwner{3} << 56;
inline constexpr RangeOwner kKokkosKernels = kWithinOneCall;
inline constexpr RangeOwner kKokkosCopies = kWithinOneCall + 1;

}  // namespace flip::runtime
