// Options that stand for FLIP_* variables.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <string>

#include "base/elf/patch_choice.h"
#include "base/error.h"
#include "base/settings.h"

namespace flip::cli {

// The option sets `variable` in this process, once `check(value, flag)` has accepted the value.
template <typename Check>
CLI::Option* AddSettingOption(CLI::App& command, const std::string& flags, const char* variable,
                              const std::string& help, Check check) {
  const std::string flag = flags.substr(flags.rfind("--"));
  const auto set = [=](const std::string& value) {
    check(value, flag);
    setenv(variable, value.c_str(), 1);
  };
  return command.add_option_function<std::string>(flags, set, help + " [" + variable + "]");
}

inline CLI::Option* AddSettingFlag(CLI::App& command, const std::string& flag, const char* variable,
                                   const std::string& help) {
  return command.add_flag_callback(flag, [=] { setenv(variable, "1", 1); }, help + " [" + variable + "=1]");
}

// An empty path is most likely a shell variable that was never set.
inline void RequirePath(const std::string& path, const std::string& flag) {
  if (path.empty()) throw Error(flag + ": the path is empty");
}

inline void RequireList(const std::string& names, const std::string& flag) {
  if (names.empty()) throw Error(flag + ": the list is empty");
}

inline void AddTargetAndFilterOptions(CLI::App& command) {
  AddSettingOption(
      command, "--target", kTargetVariable,
      "The slowdown to stay within: 3% by default, 0 to only count and sample, off to time everything",
      ParseTarget)
      ->type_name("PERCENT");
  AddSettingOption(command, "--filter", kFilterVariable, "A Score-P filter file or a TAU selection file",
                   RequirePath)
      ->type_name("FILE");
  AddSettingOption(command, "--metrics", kMetricsVariable,
                   "PAPI events or groups of them, separated by commas; `flip check` lists the groups",
                   RequireList)
      ->type_name("NAMES");
}

inline void AddPatchOptions(CLI::App& command) {
  AddSettingFlag(command, "--patch-binary", kPatchBinaryVariable,
                 "Also count the calls of code without sleds");
  AddSettingOption(
      command, "--patch-modules", kPatchModulesVariable,
      "Like --patch-binary, with modules added to the default choice or taken from it: libfftw3*,-libz*",
      [](const std::string& patterns, const std::string& flag) {
        RequireList(patterns, flag);
        setenv(kPatchBinaryVariable, "1", 1);
      })
      ->type_name("PATTERNS");
}

}  // namespace flip::cli
