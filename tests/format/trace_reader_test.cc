#include "format/trace_reader.h"

#define XXH_INLINE_ALL
#include <gtest/gtest.h>
#include <xxhash.h>

#include <random>

#include "base/error.h"
#include "format/trace_records.h"

namespace flip::format {
namespace {

struct Chunk {
  ChunkTag tag;
  std::string body;
};

template <typename... Fields>
std::string BytesOf(const Fields&... fields) {
  return (std::string(reinterpret_cast<const char*>(&fields), sizeof fields) + ...);
}

std::string Encoded(EventKind kind, uint64_t ticks, std::vector<uint64_t> numbers = {}) {
  numbers.insert(numbers.begin(), ticks << kEventKindBits | static_cast<uint64_t>(kind));
  std::string bytes;
  for (uint64_t number : numbers) {
    for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
    bytes += static_cast<char>(number);
  }
  return bytes;
}

// A tick is 2 ns. The offset grows from 1,000 to 1,100 ns, and the epoch of rank 0 is 10,000.
std::vector<Chunk> Example() {
  using enum EventKind;
  return {
      {ChunkTag::kBegin, BytesOf(BeginChunk{{100, 0}, 77})},
      {ChunkTag::kMark, BytesOf(MarkChunk{{600, 1000}, 0, 0, 0})},
      {ChunkTag::kOffset, BytesOf(OffsetChunk{0, 1000, 5, 10'000})},
      {ChunkTag::kOffset, BytesOf(OffsetChunk{1000, 1100, 5, 10'000})},
      {ChunkTag::kCommunicators,
       BytesOf(CommunicatorHeader{9, 0, 2, 0, 0}, RankRun{6, -2, 3}, RankRun{7, 0, 1})},
      {ChunkTag::kNodes, BytesOf(StreamHeader{0, 1}, NodeRecord{MakeFunctionKey(0, 16), 0, 0},
                                 NodeRecord{MakeFunctionKey(1, 16), 1, 0})},
      {ChunkTag::kEvents, BytesOf(StreamHeader{0, 1}) + Encoded(kEnter, 100, {4}) + Encoded(kEnter, 50, {8}) +
                              Encoded(kSend, 50, {0, 2 + kRankBias, 1, 0, 8, 0, 0, 1, 0}) +
                              Encoded(kLossBegin, 50) + Encoded(kLossEnd, 50, {40, 1, 1}) +
                              Encoded(kLeave, 50)},
      {ChunkTag::kCutEvents, BytesOf(StreamHeader{0, 1}) + Encoded(kEnter, 50, {8}) + Encoded(kEnter, 50)}};
}

std::string FileOf(const std::vector<Chunk>& chunks) {
  std::string bytes = BytesOf(FileHeader{kTraceMagic, kTraceVersion});
  for (const auto& [tag, body] : chunks) {
    const uint64_t checksum = XXH64(body.data(), body.size(), static_cast<uint32_t>(tag));
    bytes += BytesOf(ChunkHeader{tag, static_cast<uint32_t>(body.size()), checksum}) + body;
  }
  return bytes;
}

// Checks what the reader promises of any file that it accepts.
std::vector<Event> ReadAll(const std::string& bytes) {
  const TraceFile file(std::as_bytes(std::span(bytes)), "a.trace", 1);
  std::vector<Event> events;
  for (size_t thread = 0; thread < file.summary().threads.size(); ++thread) {
    EventCursor cursor(file, thread);
    int depth = 0;
    uint64_t time_ns = file.summary().begin_ns;
    while (const Event* event = cursor.Next()) {
      depth += static_cast<int>(event->kind == EventKind::kEnter) -
               static_cast<int>(event->kind == EventKind::kLeave);
      EXPECT_GE(depth, IsMpiEvent(event->kind) ? 1 : 0);
      EXPECT_GE(event->time_ns, time_ns);
      EXPECT_LT(event->node, file.summary().threads[thread].nodes.size());
      time_ns = event->time_ns;
      events.push_back(*event);
    }
    EXPECT_EQ(depth, 0);
  }
  return events;
}

TEST(TraceReader, AlignsTimesAndClosesCallsAtAGapAndAtTheEnd) {
  using enum EventKind;
  const std::vector<Event> events = ReadAll(FileOf(Example()));
  std::vector<std::tuple<EventKind, uint64_t, uint32_t, bool>> seen;
  seen.reserve(events.size());
  for (const Event& event : events) seen.emplace_back(event.kind, event.time_ns, event.node, event.is_cut);
  const decltype(seen) expected = {
      {kEnter, 11'000, 1, false},     {kEnter, 11'110, 2, false}, {kSend, 11'220, 2, false},
      {kLossBegin, 11'330, 0, false}, {kLeave, 11'330, 2, true},  {kLossEnd, 11'440, 0, false},
      {kEnter, 11'660, 2, false},     {kLeave, 12'100, 2, true},  {kLeave, 12'100, 1, true}};
  ASSERT_EQ(seen, expected);
  EXPECT_EQ(events[2].world_peer, 2);
  EXPECT_EQ(events[5].lost_events, 40U);
}

TEST(TraceReader, CodeOfAModuleNewerThanTheSnapshotIsUnknown) {
  const std::string bytes = FileOf(Example());
  const TraceFile file(std::as_bytes(std::span(bytes)), "a.trace", 1);
  EXPECT_EQ(file.summary().threads[0].nodes[1].function, MakeFunctionKey(0, 16));
  EXPECT_EQ(file.summary().threads[0].nodes[2].function, FunctionKey::kUnknownCode);
}

TEST(TraceReader, ReadsAFileThatEndsAnywhere) {
  const std::string bytes = FileOf(Example());
  for (size_t size = 0; size < bytes.size(); ++size) EXPECT_NO_THROW(ReadAll(bytes.substr(0, size))) << size;
}

TEST(TraceReader, KeepsItsPromisesOrRefusesWhateverTheChunksHold) {
  std::mt19937 random(1);
  int refused = 0;
  constexpr int kFiles = 3000;
  for (int i = 0; i < kFiles; ++i) {
    std::vector<Chunk> chunks = Example();
    for (int change = 0; change < 2; ++change) {
      std::string& body = chunks[random() % chunks.size()].body;
      body[random() % body.size()] = static_cast<char>(random());
    }
    try {
      ReadAll(FileOf(chunks));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kFiles);
}

}  // namespace
}  // namespace flip::format
