// What MPI has said about datatypes, communicators and windows. Each question is put once for each handle.
// The answer is empty if another thread has freed the handle during `call`.
#pragma once

#include <bit>
#include <cstdlib>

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

// The places of a neighbourhood collective's blocks, in one direction. Some may be MPI_PROC_NULL: at the edge
// of a grid, or because a graph says so.
struct Places {
  static constexpr int kBits = 64;

  int count = 0;
  int present = 0;
  uint64_t missing = 0;        // A bit for each of the first,
  const int* ranks = nullptr;  // or else all their ranks: see GraphRanks.

  [[nodiscard]] bool Has(int place) const {
    return ranks != nullptr ? ranks[place] != MPI_PROC_NULL : place >= kBits || (missing >> place & 1) == 0;
  }
  [[nodiscard]] bool needs_ranks() const { return present + std::popcount(missing) < count; }
};

struct Neighbors {
  Places sources;
  Places destinations;
};

// Asks MPI for the ranks in a distributed graph, and lends them to `neighbors` for as long as it lives.
class GraphRanks {
 public:
  GraphRanks(MPI_Comm communicator, Neighbors& neighbors);
  GraphRanks(const GraphRanks&) = delete;
  GraphRanks& operator=(const GraphRanks&) = delete;
  ~GraphRanks() { std::free(memory_); }

 private:
  int* memory_;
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
