// A profile thread by thread, on the nodes of its call tree.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "report/export/exports.h"

namespace flip::report {

struct NodeCost : analysis::Amounts {
  analysis::NodeIndex node = analysis::kRootNode;
  uint64_t calls = 0;
  uint64_t total_ns = 0;
};

// Each node's own share of a metric.
struct MetricCosts {
  std::string name;
  std::vector<std::pair<analysis::NodeIndex, uint64_t>> values;  // A node may repeat.
};

struct ThreadCosts {
  // The rank, whose child processes add to its threads. Processes without one are numbered after the ranks.
  uint64_t process = 0;
  uint32_t thread = 0;
  std::string name;  // By its role.
  bool is_rank = false;
  std::string host;
  uint32_t pid = 0;
  std::vector<NodeCost> costs;       // In order of node. The root and every node's parent are among them.
  std::vector<MetricCosts> metrics;  // Without those of a whole socket.
};

// The threads of one process come in a row. Viewers average over threads, so an idle helper is not among
// them, and what little it ran goes to its process's first thread. Throws Error.
void ForEachThread(const ExportedRun& run, const std::function<void(ThreadCosts&&)>& visit);

}  // namespace flip::report
