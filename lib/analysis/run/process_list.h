// Which files of a profile count: one for each process, and none that is damaged.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/progress.h"
#include "format/records.h"

namespace flip::analysis {

struct ListedProcess {
  std::string file;
  std::optional<std::string> trace;
  std::optional<uint32_t> rank;
  std::string host;
  uint32_t pid = 0;
  uint32_t parent_pid = 0;
  uint64_t start_unix_ns = 0;
  format::Ending ending = format::Ending::kRunning;
  bool ended_before_reset = false;  // Its ResetMark() exists.

  // The file that tells readers to leave out its figures, since an ended process cannot drop them itself.
  [[nodiscard]] std::string ResetMark() const;
};

struct ProcessList {
  std::vector<ListedProcess> processes;  // In order of rank; at least one.
  std::vector<std::string> faults;       // Of the files that are left out. Each names its file.
};

// Of several files of one process, the latest snapshot counts. Throws Error, also if no file can be read.
ProcessList ListProcesses(const std::string& path, const Progress& progress = {});

}  // namespace flip::analysis
