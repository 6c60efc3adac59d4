#include "analysis/run/load.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "analysis/run/input_files.h"
#include "analysis/run/merge/merger.h"
#include "analysis/run/names/lookup.h"
#include "analysis/run/names/outlined_names.h"
#include "analysis/run/profile_files.h"
#include "base/names/demangle.h"

namespace flip::analysis {
namespace {

Profile Finish(Merger&& merger, const std::string& path, const Scope& scope,
               std::vector<std::string> faults) {
  Profile profile = std::move(merger).Finish();
  profile.file_faults = std::move(faults);
  profile.scope = scope;
  std::error_code ignored;
  if (scope != Scope{} || !std::filesystem::is_directory(path, ignored)) profile.job.missing.clear();
  InputFiles::NoteWhatIsNamed(path, profile);
  return profile;
}

}  // namespace

Profile LoadProfile(const std::string& path, const Scope& scope, const Progress& progress) {
  Merger merger;
  auto faults = ForEachFile(
      path, scope, progress,
      [&](const format::ProcessFile& file, std::optional<uint32_t> rank) { merger.Add(file, rank); });
  return Finish(std::move(merger), path, scope, std::move(faults));
}

Profile LoadRecordedPart(const std::string& path, const Progress& progress) {
  Merger merger;
  auto faults =
      ForEachFile(path, {}, progress, [&](const format::ProcessFile& file, std::optional<uint32_t> rank) {
        if (file.unrecorded.paused_ns == 0) return merger.Add(file, rank);
        format::ProcessFile part = file;
        AddSaturating(part.unrecorded.stopped_ns, std::exchange(part.unrecorded.paused_ns, 0));
        merger.Add(part, rank);
      });
  return Finish(std::move(merger), path, {}, std::move(faults));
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
