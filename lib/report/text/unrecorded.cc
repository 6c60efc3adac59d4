#include "report/text/unrecorded.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <vector>

#include "report/text/terminal.h"

namespace flip::report {

std::string DescribeUnrecorded(const analysis::Profile& profile) {
  using analysis::Unrecorded;
  std::vector<std::string> sentences;
  const auto describe = [&](uint64_t Unrecorded::* part, const char* before, const char* after) {
    uint64_t longest_ns = 0;
    size_t processes = 0;
    for (const analysis::Process& process : profile.processes) {
      longest_ns = std::max(longest_ns, process.unrecorded.*part);
      if (process.unrecorded.*part > 0) ++processes;
    }
    if (processes == 0) return;
    sentences.push_back(absl::StrCat(
        before, processes > 1 ? "up to " : "", FormatDuration(longest_ns),
        profile.processes.size() > 1 ? " in " + Counted(processes, "process", "processes") : "", after));
  };
  describe(&Unrecorded::reset_ns, "The profile was reset after ", ", and covers only what came later");
  describe(&Unrecorded::paused_ns, "Recording was off for ", ", so every count is a lower bound");
  describe(&Unrecorded::stopped_ns, "The program left out ", " with flip_stop()");
  return absl::StrJoin(sentences, ". ");
}

}  // namespace flip::report
