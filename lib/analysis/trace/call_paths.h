// Numbers the call paths of a trace alike for all its threads and processes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/run/merge/thread_tree.h"
#include "analysis/trace/job_trace.h"
#include "analysis/trace/waits.h"

namespace flip::analysis {

class CallPaths {
 public:
  PathId Intern(const CallPath& path);
  std::vector<CallPath> Take() &&;

 private:
  std::map<CallPath, PathId> ids_;
};

// The paths of one thread's nodes, as the call tree of a report shows them.
class ThreadPaths {
 public:
  ThreadPaths(const TracedProcess& process, size_t thread, CallPaths& paths);

  PathId At(uint32_t node);

 private:
  CallPaths& paths_;
  ThreadTree tree_;
  std::vector<std::optional<PathId>> ids_;  // By node.
};

}  // namespace flip::analysis
