#include "analysis/trace/call_paths.h"

#include <algorithm>

namespace flip::analysis {

PathId CallPaths::Intern(const CallPath& path) { return ids_.try_emplace(path, ids_.size()).first->second; }

std::vector<CallPath> CallPaths::Take() && {
  std::vector<CallPath> paths(ids_.size());
  for (const auto& [path, id] : ids_) paths[id] = path;
  return paths;
}

ThreadPaths::ThreadPaths(const TracedProcess& process, size_t thread, CallPaths& paths) : paths_(paths) {
  format::Thread calls;
  calls.nodes = process.summary().threads[thread].nodes;
  // The tree keeps only nodes with figures, and the trace may have an event at any.
  calls.timings.resize(calls.nodes.size());
  for (uint32_t node = 0; node < calls.nodes.size(); ++node) {
    calls.timings[node] = {.node = node, .reserved = 0, .calls = 1, .self_ns = 0};
  }
  tree_ = BuildThreadTree(calls, process.functions);
  ids_.resize(calls.nodes.size());
}

PathId ThreadPaths::At(uint32_t node) {
  if (!ids_[node]) {
    CallPath path;
    for (NodeIndex at = tree_.node_of_record[node]; at != kRootNode; at = tree_.nodes[at].parent) {
      path.push_back(tree_.nodes[at].function);
    }
    std::ranges::reverse(path);
    ids_[node] = paths_.Intern(path);
  }
  return *ids_[node];
}

}  // namespace flip::analysis
