// The bytes of each kind of call, as docs/mpi.md defines them. An argument that MPI ignores on this rank may
// be anything, so it is not looked at.
#pragma once

#include <limits>

#include "runtime/services/mpi/wrappers/traffic.h"

namespace flip::mpi {

// The blocks of a collective's buffer: one for each rank, with one count and type for all or one for each.
class Blocks {
 public:
  Blocks(MPI_Count count, MPI_Datatype type) : count_(count), type_(type) {}
  Blocks(const int* counts, MPI_Datatype type) : counts_(counts), type_(type) {}
  Blocks(const int* counts, const MPI_Datatype* types) : counts_(counts), types_(types) {}
  Blocks(const MPI_Count* counts, MPI_Datatype type) : large_counts_(counts), type_(type) {}
  Blocks(const MPI_Count* counts, const MPI_Datatype* types) : large_counts_(counts), types_(types) {}

  [[nodiscard]] uint64_t BytesOf(const Call& call, int block) const;
  [[nodiscard]] uint64_t Total(const Call& call, const Places& places) const;
  [[nodiscard]] uint64_t Total(const Call& call, int blocks) const {
    return Total(call, {.count = blocks, .present = blocks});
  }

 private:
  [[nodiscard]] MPI_Count CountOf(int block) const;

  MPI_Count count_ = 0;
  const int* counts_ = nullptr;
  const MPI_Count* large_counts_ = nullptr;
  MPI_Datatype type_{};
  const MPI_Datatype* types_ = nullptr;
};

// With a count of 0 the type need not be valid.
inline uint64_t Bytes(const Call& call, MPI_Count count, MPI_Datatype type) {
  return count > 0 ? count * SizeOf(call, type) : 0;
}

inline Transfer Sends(const Call& call, MPI_Count count, MPI_Datatype type, int rank, MPI_Comm communicator) {
  if (rank == MPI_PROC_NULL) return {};
  return {.sent = Bytes(call, count, type), .peer = WorldRankInCommunicator(call, communicator, rank)};
}

// These three give the most that can arrive, and Arrived() then what did.
inline constexpr uint64_t kWholeMessage = std::numeric_limits<uint64_t>::max();
inline Transfer Receives(int rank) { return {.received = rank == MPI_PROC_NULL ? 0 : kWholeMessage}; }
inline Transfer ReceivesMatched() { return {.received = kWholeMessage}; }
inline Transfer Reads(const Call& call, MPI_Count count, MPI_Datatype type) {
  return {.received = Bytes(call, count, type)};
}
Transfer Arrived(Transfer posted, const MPI_Status& status);
bool IsCancelled(const MPI_Status& status);

inline Transfer Writes(const Call& call, MPI_Count count, MPI_Datatype type) {
  return {.sent = Bytes(call, count, type)};
}

Transfer Puts(const Call& call, MPI_Count count, MPI_Datatype type, int rank, MPI_Win window);
Transfer Gets(const Call& call, MPI_Count count, MPI_Datatype type, int rank);

Transfer Broadcasts(const Call& call, MPI_Count count, MPI_Datatype type, int root, MPI_Comm communicator);
Transfer Gathers(const Call& call, const void* send_buffer, const Blocks& out, const Blocks& in, int root,
                 MPI_Comm communicator);
Transfer Scatters(const Call& call, const Blocks& out, const void* receive_buffer, const Blocks& in, int root,
                  MPI_Comm communicator);
Transfer GathersToAll(const Call& call, const void* send_buffer, const Blocks& out, const Blocks& in,
                      MPI_Comm communicator);
Transfer Exchanges(const Call& call, const void* send_buffer, const Blocks& out, const Blocks& in,
                   MPI_Comm communicator);
Transfer Reduces(const Call& call, MPI_Count count, MPI_Datatype type, int root, MPI_Comm communicator);
Transfer ReducesToAll(const Call& call, MPI_Count count, MPI_Datatype type);
Transfer ScansExclusively(const Call& call, MPI_Count count, MPI_Datatype type, MPI_Comm communicator);
Transfer ReducesAndScatters(const Call& call, const Blocks& in, MPI_Comm communicator);
Transfer GathersNeighbors(const Call& call, const Blocks& out, const Blocks& in, MPI_Comm communicator);
Transfer ExchangesWithNeighbors(const Call& call, const Blocks& out, const Blocks& in, MPI_Comm communicator);

}  // namespace flip::mpi
