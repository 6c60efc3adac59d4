// Traces yield to everything else on their disk. Nothing here uses the heap or libc.
#pragma once

#include <cerrno>
#include <cstdint>
#include <optional>

namespace flip::runtime {

constexpr bool IsOutOfRoom(long result) { return result == -ENOSPC || result == -EDQUOT; }

// How much more the traces on the disk of `file` may take together. Empty if the disk does not tell. Quotas
// show only when a write fails.
std::optional<uint64_t> RoomForTraces(long file);

// For a trace that has met the end of its disk or quota.
void GiveRoomBack(long trace);

// Cuts the ends off the traces in a profile's directory, `own_trace` first, until `wanted` bytes are free. It
// cuts nothing, and returns false, if they cannot give the `needed` ones. Their writers notice, and stop.
bool TakeRoomFromTraces(long directory, const char* own_trace, uint64_t needed, uint64_t wanted);

}  // namespace flip::runtime
