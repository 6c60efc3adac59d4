// One thread's call tree, as reports show it.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/run/merge/attribution.h"
#include "analysis/run/profile.h"
#include "format/reader.h"

namespace flip::analysis {

class LocalFunctions;

struct ThreadNode {
  FunctionId function = kRootFunction;
  NodeIndex parent = kRootNode;  // Lower than the node's own index. Siblings may have the same function.
  uint64_t timed_calls = 0;
  bool timed = false;
  bool recursive = false;
  bool is_mpi = false;
  bool is_mpi_setup = false;
};

// Places without figures are left out. So are functions that are off, the frames of start-up and the
// internals of MPI: their figures go to the node above them.
struct ThreadTree {
  std::vector<ThreadNode> nodes;          // Node 0 is the root.
  std::vector<NodeIndex> node_of_record;  // The node that gets the figures of each of the thread's places.
  std::vector<Share> shares;              // Between nodes, not places.

  // Whether each node has no ancestor with its function, and so is part of that function's total.
  [[nodiscard]] std::vector<bool> Outermost() const;
};

ThreadTree BuildThreadTree(const format::Thread& thread, LocalFunctions& functions);

// MPI libraries start threads that never run the program's code. Their sleep would outweigh it in every
// share.
void DropSleepOfMpiServiceThread(const format::ProcessFile& file, const format::Thread& thread,
                                 ThreadTree& tree);

}  // namespace flip::analysis
