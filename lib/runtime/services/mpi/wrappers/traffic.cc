#include "runtime/services/mpi/wrappers/traffic.h"

#include <algorithm>
#include <array>
#include <bit>

namespace flip::mpi {
namespace {

constexpr int kSizeClasses = 64;

// Written under a Guard, and read by the snapshot thread at any time.
class Counter {
 public:
  void Add(uint64_t amount) { value_.store(value() + amount, std::memory_order_relaxed); }
  [[nodiscard]] uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_ = 0;
};

struct Tally {
  Counter calls;
  Counter sent;
  Counter received;
};

struct Peer {
  Counter messages;
  Counter bytes;
};

constinit std::array<std::array<Tally, kSizeClasses>, kFunctionCount> tallies;
constinit std::array<std::atomic<bool>, kFunctionCount> has_tallies{};  // Spares snapshots the idle pages.
constinit Counter unknown_sizes;
constinit Peer* peers = nullptr;
constinit std::atomic<int> peer_count = 0;

// strlen() is libc's, and may be the program's.
std::string_view NameOf(int function) {
  const char* name = Functions()[function].name;
  const char* end = name;
  while (*end != 0) ++end;
  return {name, end};
}

}  // namespace

void StartTraffic(int ranks) {
  peers = static_cast<Peer*>(std::calloc(ranks, sizeof(Peer)));
  if (peers != nullptr) peer_count = ranks;
}

void Book(int function, const Transfer& transfer) {
  const int size_bits = std::min<int>(std::bit_width(transfer.sent | transfer.received), kSizeClasses - 1);
  const Guard guard;
  has_tallies[function].store(true, std::memory_order_relaxed);
  Tally& tally = tallies[function][size_bits];
  tally.calls.Add(1);
  tally.sent.Add(transfer.sent);
  tally.received.Add(transfer.received);
  if (transfer.peer < 0 || transfer.peer >= peer_count) return;
  peers[transfer.peer].messages.Add(1);
  peers[transfer.peer].bytes.Add(transfer.sent);
}

void BookUnknownSize() { unknown_sizes.Add(1); }

void AddTrafficRecords(format::RecordSink& sink, SinceReset since_reset) {
  constexpr uint64_t kUnknownSizesIndex = uint64_t{3} * kFunctionCount * kSizeClasses;
  constexpr uint64_t kFirstPeerIndex = kUnknownSizesIndex + 1;
  if (const uint64_t transfers = since_reset(kUnknownSizesIndex, unknown_sizes.value())) {
    static constexpr std::string_view kMessage =
        "MPI's bytes are lower bounds: a receive, datatype or communicator was freed while it was in use";
    sink.Add(format::WarningRecord{transfers}, {kMessage});
  }
  for (int function = 0; function < kFunctionCount; ++function) {
    if (!has_tallies[function]) continue;
    for (uint32_t size_bits = 0; size_bits < kSizeClasses; ++size_bits) {
      const Tally& tally = tallies[function][size_bits];
      if (tally.calls.value() == 0) continue;
      const uint64_t index = 3 * (uint64_t{kSizeClasses} * function + size_bits);
      const format::TrafficRecord record{size_bits, 0, since_reset(index, tally.calls.value()),
                                         since_reset(index + 1, tally.sent.value()),
                                         since_reset(index + 2, tally.received.value())};
      if (record.calls > 0) sink.Add(record, {NameOf(function)});
    }
  }
  for (uint32_t rank = 0, ranks = peer_count; rank < ranks; ++rank) {
    const Peer& peer = peers[rank];
    if (peer.messages.value() == 0) continue;
    const uint64_t index = kFirstPeerIndex + uint64_t{2} * rank;
    const format::PeerRecord record{rank, 0, since_reset(index, peer.messages.value()),
                                    since_reset(index + 1, peer.bytes.value())};
    if (record.messages > 0) sink.Add(record);
  }
}

}  // namespace flip::mpi
