// The chunks of a trace file. docs/format.md is the specification.
#pragma once

#include <array>
#include <cstdint>

namespace flip::format {

inline constexpr std::array<char, 8> kTraceMagic = {'F', 'L', 'I', 'P', 'T', 'R', 'A', 'C'};
inline constexpr uint32_t kTraceVersion = 1;

// In place of kProcessSuffix.
inline constexpr const char* kTraceSuffix = ".trace";

enum class ChunkTag : uint32_t {
  kBegin = 1,
  kMark,
  kOffset,
  kCommunicators,
  kNodes,
  kEvents,
  kCutEvents,  // The last event may be incomplete.
  kDeviceName,
  kDeviceSpans,  // See device_records.h.
};

struct ChunkHeader {
  ChunkTag tag;
  uint32_t size;
  uint64_t checksum;  // XXH64 of the body, with the tag as its seed.
};

// Events carry cycles. These tie them to the host's monotonic clock.
struct ClockReading {
  uint64_t cycles;
  uint64_t ns;
};

struct BeginChunk {
  ClockReading clock;
  int64_t epoch_ns;  // Added to the monotonic clock, it gives the time of day.
};

// Written at each flush.
struct MarkChunk {
  ClockReading clock;
  uint64_t untimed_mpi_events;
  uint32_t is_at_limit;
  uint32_t reserved;
};

struct OffsetChunk {
  uint64_t local_ns;
  int64_t offset_ns;  // Added to this process's monotonic clock, it gives that of rank 0.
  uint64_t error_ns;
  int64_t epoch_ns;  // That of rank 0.
};

// Its RankRuns follow: those of its own group, then those of the remote one.
struct CommunicatorHeader {
  uint64_t id;
  uint32_t rank;
  uint32_t runs;
  uint32_t remote_runs;
  uint32_t reserved;
};

struct RankRun {
  int32_t first;
  int32_t stride;
  uint32_t count;
};

inline constexpr uint32_t kMaxGroupSize = 1U << 24;

// Begins a chunk of nodes or of events.
struct StreamHeader {
  uint32_t stream;
  uint32_t tid;
};

// An event is a row of LEB128 numbers. The first holds its kind, and above that the cycles since the last
// event.
inline constexpr unsigned kEventKindBits = 4;
// Below the node of an enter.
inline constexpr unsigned kEnterFlagBits = 2;
inline constexpr uint64_t kTeamFlag = 1;
inline constexpr uint64_t kResumedFlag = 2;
// Added to a rank or tag, so that none is negative.
inline constexpr int32_t kRankBias = 3;
inline constexpr int32_t kTagBias = 1;

}  // namespace flip::format
