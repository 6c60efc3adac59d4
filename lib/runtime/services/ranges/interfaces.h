// NVTX and Kokkos each read a variable to find their tool. These answer in its place.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/modules/module.h"
#include "runtime/services/regions/regions.h"

namespace flip::runtime {

// `asker` has called getenv(), and `value` is what the user has set, or null. They return whether FLIP is to
// be the tool, and then have loaded the user's.
bool OfferToNvtx(const Module& asker, const char* value);
bool OfferToKokkos(const Module& asker, std::string_view variable, const char* value);

// Null if neither FLIP nor the user's tool wants that event.
void* NvtxEntryPoint(const char* name);
void* KokkosEntryPoint(const char* name);

void ResetNvtxInChild();

// The high byte of an owner is its kind.
inline constexpr RangeOwner kOwnerMask = (RangeOwner{1} << 56) - 1;
inline constexpr RangeOwner kNvtxDomains = RangeOwner{1} << 56;
inline constexpr RangeOwner kNvtxStarted = RangeOwner{2} << 56;
inline constexpr RangeOwner kKokkosRegions = RangeOwner{3} << 56;
inline constexpr RangeOwner kKokkosKernels = kWithinOneCall;
inline constexpr RangeOwner kKokkosCopies = kWithinOneCall + 1;

// The address of a function or variable, exported or not; 0 if the module's file does not tell.
uintptr_t AddressIn(const Module& module, std::string_view symbol);

}  // namespace flip::runtime
