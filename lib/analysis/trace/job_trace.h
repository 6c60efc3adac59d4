// Goes through the traces of a profile, and holds one at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/merge/local_functions.h"
#include "analysis/run/profile.h"
#include "analysis/trace/coverage.h"
#include "format/reader.h"
#include "format/trace_reader.h"

namespace flip::analysis {

struct TracedThread {
  size_t stream = 0;    // Its index in the trace.
  uint32_t number = 0;  // As in the profile.
  std::string name;     // By its role.
};

struct TracedProcess {
  size_t index = 0;  // Counts the processes that have a trace.
  std::optional<uint32_t> rank;
  const format::ProcessFile& file;
  const format::TraceFile& trace;
  LocalFunctions& functions;  // With the profile's ids.

  [[nodiscard]] const format::TraceSummary& summary() const { return trace.summary(); }
  [[nodiscard]] FunctionId FunctionAt(size_t thread, uint32_t node) const;

  // In order of number, without the helpers, which make no calls.
  [[nodiscard]] std::vector<TracedThread> ThreadsInOrder() const;

  // "rank 3", or the program's name and process id.
  [[nodiscard]] std::string Name() const;
};

class JobTrace {
 public:
  // `profile` is what LoadProfile() made of `path`. Throws Error, also if no process has a trace.
  JobTrace(const std::string& path, const Profile& profile);

  // In order of rank. Throws Error.
  void ForEachProcess(const std::function<void(const TracedProcess&)>& visit) const;

  // Without losses and lost events, which only the events tell: see CountLoss().
  [[nodiscard]] const TraceCoverage& coverage() const { return coverage_; }

 private:
  struct Files {
    std::string process;
    std::string trace;
    std::optional<uint32_t> rank;
  };

  const Profile& profile_;
  std::vector<Files> files_;
  TraceCoverage coverage_;
};

// Does nothing unless `event` ends a loss of events.
void CountLoss(const format::Event& event, TraceCoverage& coverage);

}  // namespace flip::analysis
