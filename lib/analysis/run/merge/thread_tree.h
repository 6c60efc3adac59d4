// One thread's call tree, as reports show it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/run/merge/attribution.h"
#include "analysis/run/merge/local_functions.h"
#include "analysis/run/profile.h"
#include "format/reader.h"

namespace flip::analysis {

struct ThreadNode {
  FunctionId function = kRootFunction;
  NodeIndex parent = kRootNode;  // Lower than the node's own index. Siblings may have the same function.
  uint64_t timed_calls = 0;
  bool timed = false;
  bool recursive = false;
  bool is_mpi = false;
};

// Node records without figures are left out. So are functions that are off, the frames of start-up and the
// internals of MPI and of a GPU's driver: their figures go to the node above them.
struct ThreadTree {
  std::vector<ThreadNode> nodes;          // Node 0 is the root.
  std::vector<NodeIndex> node_of_record;  // The node that gets the figures of each node record.
  std::vector<Share> shares;              // Between these nodes.

  // Whether each node has no ancestor with its function, and so is part of that function's total.
  [[nodiscard]] std::vector<bool> Outermost() const;
};

ThreadTree BuildThreadTree(const format::Thread& thread, LocalFunctions& functions);

// A process file, with the run's ids for its functions.
struct MappedProcess {
  const format::ProcessFile&
      file;  // With only the threads in the profile's scope, in the order of their numbers.
  std::optional<uint32_t> rank;
  LocalFunctions& functions;

  [[nodiscard]] ThreadTree TreeOf(const format::Thread& thread) const;
  // The frames of a call path that its tree would show. Both have the outermost first.
  [[nodiscard]] std::vector<FunctionId> ShownPath(std::span<const format::FunctionKey> frames) const;
};

}  // namespace flip::analysis
