#include "analysis/run/processes.h"

#include "analysis/run/merge/function_index.h"
#include "analysis/run/profile_files.h"

namespace flip::analysis {

void ForEachProcess(const std::string& path, const Profile& profile,
                    const std::function<void(const MappedProcess&)>& visit) {
  FunctionIndex index(profile);
  ForEachFile(path, profile.scope, {}, [&](const format::ProcessFile& file, std::optional<uint32_t> rank) {
    LocalFunctions functions(file, index);
    visit({file, rank, functions});
  });
}

}  // namespace flip::analysis
