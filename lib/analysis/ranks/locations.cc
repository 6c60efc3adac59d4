#include "analysis/ranks/locations.h"

#include <algorithm>

#include "analysis/run/merge/function_sums.h"
#include "analysis/run/processes.h"

namespace flip::analysis {

void ForEachLocation(const std::string& path, const Profile& profile,
                     const std::function<void(const Location&)>& visit) {
  FunctionSums sums;
  ForEachProcess(path, profile, [&](const MappedProcess& process) {
    for (uint32_t i = 0; i < process.file.threads.size(); ++i) {
      const format::Thread& thread = process.file.threads[i];
      sums.Add(thread, process.TreeOf(thread), process.functions);
      Location location{.rank = process.rank.value_or(0),
                        .thread = profile.scope.thread.value_or(i),
                        .program_ns = ProgramNs(thread.record),
                        .functions = sums.Take()};
      std::ranges::sort(location.functions, {}, &LocalFigures::function);
      visit(location);
    }
  });
}

}  // namespace flip::analysis
