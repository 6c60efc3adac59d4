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

void CheckNodes(std::span<const format::NodeRecord> nodes) {
  for (size_t index = 1; index < nodes.size(); ++index) {
    const format::NodeRecord& node = nodes[index];
    Require(node.parent < index, "a node follows its parent");
    Require(format::IsMarker(node.function) || format::ModuleOf(node.function) < kModules,
            "a node's module is known");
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
    Require(event->node < summary.threads[thread].nodes.size(), "an event's node is known");
    if (event->kind == EventKind::kEnter) open_calls.push_back(event->node);
    if (event->kind == EventKind::kLeave || IsMpiEvent(event->kind))
      Require(!open_calls.empty() && open_calls.back() == event->node, "it belongs to the innermost call");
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
      CheckNodes(file.summary().threads[thread].nodes);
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
