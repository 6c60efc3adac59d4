#include "analysis/run/load.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "analysis/run/input_files.h"
#include "analysis/run/merge/merger.h"
#include "analysis/run/names/lookup.h"
#include "analysis/run/names/outlined_names.h"
#include "analysis/run/profile_files.h"
#include "base/elf/debug_files.h"
#include "base/names/demangle.h"
#include "format/entry_names.h"

namespace flip::analysis {
namespace {

Profile Load(const std::string& path, const Scope& scope, const Progress& progress, bool pauses_as_stops) {
  Merger merger;
  auto faults =
      ForEachFile(path, scope, progress, [&](format::ProcessFile& file, std::optional<uint32_t> rank) {
        if (pauses_as_stops)
          AddSaturating(file.unrecorded.stopped_ns, std::exchange(file.unrecorded.paused_ns, 0));
        merger.Add(file, rank);
      });
  Profile profile = std::move(merger).Finish();
  profile.file_faults = std::move(faults);
  profile.scope = scope;
  for (NumberedThreads& threads : profile.thread_roles)
    threads.number = scope.thread.value_or(threads.number);
  std::error_code ignored;
  const bool is_directory = std::filesystem::is_directory(path, ignored);
  if (scope != Scope{} || !is_directory) profile.job.missing.clear();
  const std::filesystem::path given = path;
  const std::filesystem::path copies = (is_directory ? given : given.parent_path()) / format::kModulesFolder;
  for (Module& module : profile.modules) {
    if (!module.build_id.empty()) module.copy.path = copies / BuildIdDigits(module.build_id);
  }
  InputFiles::NoteWhatIsNamed(path, profile);
  return profile;
}

}  // namespace

Profile LoadProfile(const std::string& path, const Scope& scope, const Progress& progress) {
  return Load(path, scope, progress, /*pauses_as_stops=*/false);
}

Profile LoadRecordedPart(const std::string& path, const Progress& progress) {
  return Load(path, {}, progress, /*pauses_as_stops=*/true);
}

void ForEachProcess(const std::string& path, const Profile& profile,
                    const std::function<void(const MappedProcess&)>& visit) {
  FunctionIndex index(profile);
  ForEachFile(path, profile.scope, {}, [&](const format::ProcessFile& file, std::optional<uint32_t> rank) {
    LocalFunctions functions(file, index);
    visit({file, rank, functions});
  });
}

void NameFunctions(Profile& profile, Sources& sources) {
  for (Function& function : profile.functions) {
    if (function.symbol.empty()) function.symbol = sources.SymbolOf(function);
    if (function.symbol.empty()) {
      function.name = profile.AddressName(function);
    } else {
      function.name = function.is_region() ? function.symbol : Demangle(function.symbol);
    }
  }
  profile.functions[kRootFunction].name = "(root)";
  profile.functions[kUnknownCallers].name = "(unknown callers)";
  profile.functions[kUnknownCode].name = "(unknown code)";
  NameOutlinedFunctions(profile);
  KeepNamesApart(profile);
}

}  // namespace flip::analysis
