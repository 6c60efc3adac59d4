#include "analysis/run/processes.h"

#include "analysis/run/merge/function_index.h"
#include "analysis/run/profile_files.h"

namespace flip::analysis {

void ForEachProcess(const std::string& path, const Profile& profile,
                    const std::function<void(const MappedProcess&)>& visit) {
  FunctionIndex index(profile);
  ForEachFile(path, profile.scope, {}, [&](const format::ProcessFile& file, std::optional<uint32_t> rank) {
    LocalFunctions functions(file, index);
    MappedProcess process{.file = file, .rank = rank, .functions = functions, .trees = {}};
    process.trees.reserve(file.threads.size());
    for (const format::Thread& thread : file.threads)
      DropSleepOfMpiServiceThread(file, thread,
                                  process.trees.emplace_back(BuildThreadTree(thread, functions)));
    visit(process);
  });
}

}  // namespace flip::analysis
