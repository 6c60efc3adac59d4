// What MPI has said about datatypes, communicators and windows. Each question is put once for each handle.
// The answer is empty if another thread has freed the handle during `call`.
#pragma once

#include "runtime/services/mpi/wrappers/handle_map.h"
#include "runtime/services/mpi/wrappers/state.h"

namespace flip::mpi {

inline constexpr int kNoPeer = -1;

struct Members {
  int rank = 0;
  int size = 0;
  int peers = 0;  // The size of the remote group, if there is one.
  bool has_remote_group = false;
};

struct Neighbors {
  int sources = 0;
  int destinations = 0;
  uint64_t missing = 0;  // A bit for each side of a Cartesian grid where this rank is at the edge.
};

uint64_t SizeOf(const Call& call, MPI_Datatype type);
Members MembersOf(const Call& call, MPI_Comm communicator);
Neighbors NeighborsOf(const Call& call, MPI_Comm communicator);

// These give kNoPeer for a process outside MPI_COMM_WORLD.
int WorldRankInCommunicator(const Call& call, MPI_Comm communicator, int rank);
int WorldRankInWindow(const Call& call, MPI_Win window, int rank);

// Lives while MPI frees a handle.
class Freeing {
 public:
  template <typename Handle>
  explicit Freeing(const Handle* handle) : Freeing(handle != nullptr ? KeyOf(*handle) : 0) {}
  Freeing(const Freeing&) = delete;
  Freeing& operator=(const Freeing&) = delete;
  ~Freeing();

 private:
  explicit Freeing(Key key);

  Key key_;
};

}  // namespace flip::mpi
