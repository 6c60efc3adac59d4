// What a trace says about MPI. docs/format.md is the specification.
#pragma once

#include <cstdint>

namespace flip::format {

enum class EventKind : uint8_t {
  kEnter,
  kLeave,
  kThread,     // A thread begins. It may continue the stream of one that has ended.
  kLossBegin,  // Events are being lost.
  kLossEnd,
  // The rest have an MpiEvent. Those of a non-blocking operation share a request.
  kSend,            // A blocking send, or the start of another.
  kSendDone,        // A wait or test has completed that.
  kReceivePosted,   // It has no number yet, and perhaps no peer or tag.
  kReceive,         // A blocking receive, or the completion of another.
  kCancelled,       // In place of kSendDone or kReceive.
  kProbe,           // A blocking probe has found the message of this number.
  kCollective,      // A blocking collective, or the start of another.
  kCollectiveDone,  // A wait or test has completed that.
};

constexpr bool IsMpiEvent(EventKind kind) { return kind >= EventKind::kSend; }
constexpr bool IsCollective(EventKind kind) { return kind >= EventKind::kCollective; }

enum class Collective : uint8_t {
  kBarrier,
  kBcast,
  kGather,
  kGatherv,
  kScatter,
  kScatterv,
  kAllgather,
  kAllgatherv,
  kAlltoall,
  kAlltoallv,
  kAlltoallw,
  kAllreduce,
  kReduce,
  kReduceScatter,
  kReduceScatterBlock,
  kScan,
  kExscan,
  kNeighbor,  // Any neighbourhood collective.
};

inline constexpr int32_t kNoRank = -1;    // A wildcard, no root, or a process outside MPI_COMM_WORLD.
inline constexpr int32_t kOwnRoot = -2;   // Across two groups: this rank is the root.
inline constexpr int32_t kIdleRoot = -3;  // Across two groups: another rank of this group is the root.
inline constexpr int32_t kAnyTag = -1;
inline constexpr uint64_t kNoNumber = 0;

// Every event of an operation repeats what is known of it, so that each can be used without the others.
struct MpiEvent {
  uint32_t communicator = 0;  // Its index in this trace.
  int32_t peer = kNoRank;     // Or the root. A rank of the communicator, or of its remote group.
  int32_t tag = 0;
  Collective collective{};
  uint64_t sent = 0;  // Bytes, as in the profile.
  uint64_t received = 0;
  uint64_t request = 0;  // 0 for a blocking call; otherwise unique in the process.
  // A channel is a communicator, a sender, a receiver and a tag. Both sides number its messages from 1,
  // recorded or not, and all ranks number a communicator's collectives alike.
  uint64_t number = kNoNumber;
  // Grows with each receive that the process posts. A receive with a wildcard gets its number only when it
  // completes, so the numbers of a channel's receives must be dealt out again, lowest first, in this order.
  uint64_t order = 0;
};

}  // namespace flip::format
