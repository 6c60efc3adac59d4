// Reads a trace file, as it is and with repaired checksums, and checks what the reader promises.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "format/trace_reader.h"
#include "format/trace_records.h"
#include "fuzz/require.h"

namespace flip::fuzz {
namespace {

using format::EventKind;

constexpr size_t kModules = 4;

void RepairChecksums(std::span<std::byte> rest) {
  rest = rest.subspan(std::min(rest.size(), sizeof(format::FileHeader)));
  while (rest.size() >= sizeof(format::ChunkHeader)) {
    auto chunk = EntryAt<format::ChunkHeader>(rest, 0);
    if (rest.size() < sizeof chunk + chunk.size) return;
    chunk.checksum = XXH64(rest.data() + sizeof chunk, chunk.size, static_cast<uint32_t>(chunk.tag));
    std::memcpy(rest.data(), &chunk, sizeof chunk);
    rest = rest.subspan(sizeof chunk + chunk.size);
  }
}

void CheckPlaces(std::span<const format::PlaceRecord> places) {
  for (size_t index = 1; index < places.size(); ++index) {
    const format::PlaceRecord& place = places[index];
    Require(place.parent < index, "a place follows its parent");
    Require(format::IsMarker(place.function) || format::ModuleOf(place.function) < kModules,
            "a place's module is known");
  }
}

bool IsWorldRank(int32_t rank) {
  return rank >= format::kNoRank && rank < static_cast<int32_t>(format::kMaxGroupSize);
}

void CheckEvents(const format::TraceFile& file, size_t thread) {
  const format::TraceSummary& summary = file.summary();
  format::EventCursor cursor(file, thread);
  std::vector<uint32_t> open_calls;
  uint64_t time_ns = summary.begin_ns;
  while (const format::Event* event = cursor.Next()) {
    Require(event->time_ns >= time_ns && event->time_ns >= event->call_begin_ns, "time never goes back");
    time_ns = event->time_ns;
    Require(event->place < summary.threads[thread].places.size(), "an event's place is known");
    if (event->kind == EventKind::kEnter) open_calls.push_back(event->place);
    if (event->kind == EventKind::kLeave || IsMpiEvent(event->kind))
      Require(!open_calls.empty() && open_calls.back() == event->place, "it belongs to the innermost call");
    if (event->kind == EventKind::kLeave) open_calls.pop_back();
    if (IsMpiEvent(event->kind)) {
      Require(event->mpi.communicator < summary.communicators.size(), "an event's communicator is known");
      Require(IsWorldRank(event->world_peer), "a peer is a rank");
    }
  }
  Require(open_calls.empty(), "each call is left");
}

void Read(std::span<const std::byte> bytes) {
  try {
    const format::TraceFile file(bytes, "input", kModules);
    for (size_t thread = 0; thread < file.summary().threads.size(); ++thread) {
      CheckPlaces(file.summary().threads[thread].places);
      CheckEvents(file, thread);
    }
  } catch (const Error& error) {
    RequireMessage(error.what());
  }
}

}  // namespace
}  // namespace flip::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto input = std::as_bytes(std::span(data, size));
  flip::fuzz::Read(input);
  std::vector<std::byte> repaired(input.begin(), input.end());
  flip::fuzz::RepairChecksums(repaired);
  if (!std::ranges::equal(repaired, input)) flip::fuzz::Read(repaired);
  return 0;
}
