#include "runtime/services/mpi/wrappers/transfers.h"

#include <algorithm>
#include <optional>

namespace flip::mpi {
namespace {

// A rank's parts in a collective with a root. Across two groups, the root has no block of its own and the
// rest of its group has no part.
struct Parts {
  bool is_root;
  bool has_block;
};

Parts PartsOf(const Members& members, int root) {
  if (members.has_remote_group) return {root == MPI_ROOT, root != MPI_ROOT && root != MPI_PROC_NULL};
  return {root == members.rank, true};
}

// A status is part of each MPI's binary interface, and asking MPI_Get_elements_x would cost more than all the
// rest of a receive's bookkeeping.
uint64_t BytesIn(const MPI_Status& status) {
#ifdef OPEN_MPI
  return status._ucount;
#else
  return uint64_t{static_cast<uint32_t>(status.count_hi_and_cancelled) >> 1} << 32 |
         static_cast<uint32_t>(status.count_lo);
#endif
}

// What is remembered of a topology has no room for the gaps in a large graph.
struct Neighborhood : Neighbors {
  Neighborhood(const Call& call, MPI_Comm communicator) : Neighbors(NeighborsOf(call, communicator)) {
    if (sources.needs_ranks() || destinations.needs_ranks()) ranks.emplace(communicator, *this);
  }

  std::optional<GraphRanks> ranks;
};

}  // namespace

bool IsCancelled(const MPI_Status& status) {
#ifdef OPEN_MPI
  return status._cancelled != 0;
#else
  return (status.count_hi_and_cancelled & 1) != 0;
#endif
}

Transfer Arrived(Transfer posted, const MPI_Status& status) {
  posted.received = std::min(posted.received, BytesIn(status));
  return posted;
}

MPI_Count Blocks::CountOf(int block) const {
  if (counts_ != nullptr) return counts_[block];
  return large_counts_ != nullptr ? large_counts_[block] : count_;
}

uint64_t Blocks::BytesOf(const Call& call, int block) const {
  return Bytes(call, CountOf(block), types_ != nullptr ? types_[block] : type_);
}

uint64_t Blocks::Total(const Call& call, const Places& places) const {
  if (counts_ == nullptr && large_counts_ == nullptr) return Bytes(call, places.present * count_, type_);
  uint64_t total = 0;
  for (int block = 0; block < places.count; ++block) {
    if (places.Has(block)) total += types_ != nullptr ? BytesOf(call, block) : CountOf(block);
  }
  return types_ != nullptr ? total : Bytes(call, static_cast<MPI_Count>(total), type_);
}

Transfer Puts(const Call& call, MPI_Count count, MPI_Datatype type, int rank, MPI_Win window) {
  if (rank == MPI_PROC_NULL) return {};
  return {.sent = Bytes(call, count, type), .peer = WorldRankInWindow(call, window, rank)};
}

Transfer Gets(const Call& call, MPI_Count count, MPI_Datatype type, int rank) {
  return {.received = rank == MPI_PROC_NULL ? 0 : Bytes(call, count, type)};
}

Transfer Broadcasts(const Call& call, MPI_Count count, MPI_Datatype type, int root, MPI_Comm communicator) {
  const Parts parts = PartsOf(MembersOf(call, communicator), root);
  if (parts.is_root) return {.sent = Bytes(call, count, type)};
  return {.received = parts.has_block ? Bytes(call, count, type) : 0};
}

Transfer Gathers(const Call& call, const void* send_buffer, const Blocks& out, const Blocks& in, int root,
                 MPI_Comm communicator) {
  const Members members = MembersOf(call, communicator);
  const Parts parts = PartsOf(members, root);
  Transfer transfer;
  if (parts.is_root) transfer.received = in.Total(call, members.peers);
  if (parts.has_block) transfer.sent = (send_buffer == MPI_IN_PLACE ? in : out).BytesOf(call, members.rank);
  return transfer;
}

Transfer Scatters(const Call& call, const Blocks& out, const void* receive_buffer, const Blocks& in, int root,
                  MPI_Comm communicator) {
  const Transfer reversed = Gathers(call, receive_buffer, in, out, root, communicator);
  return {.sent = reversed.received, .received = reversed.sent};
}

Transfer GathersToAll(const Call& call, const void* send_buffer, const Blocks& out, const Blocks& in,
                      MPI_Comm communicator) {
  const Members members = MembersOf(call, communicator);
  return {.sent = (send_buffer == MPI_IN_PLACE ? in : out).BytesOf(call, members.rank),
          .received = in.Total(call, members.peers)};
}

Transfer Exchanges(const Call& call, const void* send_buffer, const Blocks& out, const Blocks& in,
                   MPI_Comm communicator) {
  const int peers = MembersOf(call, communicator).peers;
  const uint64_t received = in.Total(call, peers);
  return {.sent = send_buffer == MPI_IN_PLACE ? received : out.Total(call, peers), .received = received};
}

Transfer Reduces(const Call& call, MPI_Count count, MPI_Datatype type, int root, MPI_Comm communicator) {
  const Parts parts = PartsOf(MembersOf(call, communicator), root);
  const uint64_t bytes = parts.is_root || parts.has_block ? Bytes(call, count, type) : 0;
  return {.sent = parts.has_block ? bytes : 0, .received = parts.is_root ? bytes : 0};
}

Transfer ReducesToAll(const Call& call, MPI_Count count, MPI_Datatype type) {
  const uint64_t bytes = Bytes(call, count, type);
  return {.sent = bytes, .received = bytes};
}

Transfer ScansExclusively(const Call& call, MPI_Count count, MPI_Datatype type, MPI_Comm communicator) {
  const uint64_t bytes = Bytes(call, count, type);
  return {.sent = bytes, .received = MembersOf(call, communicator).rank > 0 ? bytes : 0};
}

Transfer ReducesAndScatters(const Call& call, const Blocks& in, MPI_Comm communicator) {
  const Members members = MembersOf(call, communicator);
  return {.sent = in.Total(call, members.size), .received = in.BytesOf(call, members.rank)};
}

Transfer GathersNeighbors(const Call& call, const Blocks& out, const Blocks& in, MPI_Comm communicator) {
  const Neighborhood neighbors(call, communicator);
  return {.sent = neighbors.destinations.present > 0 ? out.BytesOf(call, 0) : 0,
          .received = in.Total(call, neighbors.sources)};
}

Transfer ExchangesWithNeighbors(const Call& call, const Blocks& out, const Blocks& in,
                                MPI_Comm communicator) {
  const Neighborhood neighbors(call, communicator);
  return {.sent = out.Total(call, neighbors.destinations), .received = in.Total(call, neighbors.sources)};
}

}  // namespace flip::mpi
