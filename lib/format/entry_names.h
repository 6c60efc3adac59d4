// The names that FLIP gives the entries of a profile directory. docs/format.md says what each holds.
#pragma once

#include <string_view>

#include "base/elf/debug_files.h"
#include "format/records.h"
#include "format/trace_records.h"

namespace flip::format {

inline constexpr const char* kJobFile = "flip-job";
inline constexpr const char* kAnnouncedFile = "flip-announced";
inline constexpr const char* kModulesFolder = "flip-modules";
inline constexpr std::string_view kLauncherPrefix = "flip-launcher.";
inline constexpr std::string_view kResetPrefix = "flip-reset.";
inline constexpr std::string_view kRollCallPrefix = "flip-roll-call.";
inline constexpr std::string_view kRunningPrefix = "flip-running.";
inline constexpr std::string_view kTemporarySuffix = ".tmp";

// Whether `name` is HOST.PID.START followed by `suffix`.
constexpr bool IsOfProcess(std::string_view name, std::string_view suffix) {
  if (!name.ends_with(suffix)) return false;
  name.remove_suffix(suffix.size());
  for (int number = 0; number < 2; ++number) {
    const size_t dot = name.find_last_not_of("0123456789");
    if (dot == std::string_view::npos || dot + 1 == name.size() || name[dot] != '.') return false;
    name.remove_suffix(name.size() - dot);
  }
  return true;
}

constexpr bool IsOwnName(std::string_view name) {
  if (name.ends_with(kTemporarySuffix)) name.remove_suffix(kTemporarySuffix.size());
  return name == kRunFile || name == kJobFile || name == kAnnouncedFile || name == kModulesFolder ||
         name.starts_with(kLauncherPrefix) || name.starts_with(kResetPrefix) ||
         name.starts_with(kRollCallPrefix) || name.starts_with(kRunningPrefix) ||
         IsOfProcess(name, kProcessSuffix) || IsOfProcess(name, kTraceSuffix) ||
         name == "without-sleds.txt" ||
         (name.starts_with("without-sleds-") && (name.ends_with(".xray") || name.ends_with(".specs")));
}

// For an entry of kModulesFolder.
constexpr bool IsNameOfCopy(std::string_view name) {
  for (const std::string_view suffix : {kTemporarySuffix, kDebugFileSuffix}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  return !name.empty() && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Whether a file that starts so is a process file or a trace, whatever it is called.
constexpr bool HasOwnMagic(std::string_view start) {
  return start.starts_with(std::string_view(kMagic.data(), kMagic.size())) ||
         start.starts_with(std::string_view(kTraceMagic.data(), kTraceMagic.size()));
}

}  // namespace flip::format
