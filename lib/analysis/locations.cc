#include "analysis/locations.h"

#include <algorithm>

#include "analysis/function_index.h"
#include "analysis/function_sums.h"
#include "analysis/profile_files.h"

namespace flip::analysis {

void ForEachLocation(const std::string& path, const Profile& profile,
                     const std::function<void(const Location&)>& visit) {
  FunctionIndex index(profile);
  FunctionSums sums;
  ForEachFile(path, profile.scope, {}, [&](const format::ProcessFile& file, std::optional<uint32_t> rank) {
    LocalFunctions functions(file, index);
    uint32_t number = profile.scope.thread.value_or(0);
    for (const format::Thread& thread : file.threads) {
      sums.Add(thread, BuildThreadTree(thread, functions), functions);
      Location location{.rank = rank.value_or(0),
                        .thread = number++,
                        .program_ns = ProgramNs(thread.record),
                        .functions = sums.Take()};
      std::ranges::sort(location.functions, {}, &LocalFigures::function);
      visit(location);
    }
  });
}

}  // namespace flip::analysis
