// Options that stand for FLIP_* variables.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <string>

#include "base/settings.h"

namespace flip::cli {

inline Setting SettingOf(std::string_view variable) {
  return *std::ranges::find(AllSettings(), variable, &Setting::variable);
}

// The option sets the variable in this process, once it has checked the value.
inline void AddSettingOption(CLI::App& command, const Setting& setting) {
  const std::string flags = setting.flags;
  const auto set = [=](const std::string& value) {
    Settings unused;
    setting.read(unused, value, flags.substr(flags.rfind("--")));
    setenv(setting.variable, value.c_str(), 1);
    if (setting.implies != nullptr) setenv(setting.implies, "1", 1);
  };
  const std::string help = std::string(setting.help) + " [" + setting.variable;
  if (setting.value_name == nullptr) {
    command.add_flag_callback(flags, [set] { set("1"); }, help + "=1]");
  } else {
    command.add_option_function<std::string>(flags, set, help + "]")->type_name(setting.value_name);
  }
}

}  // namespace flip::cli
