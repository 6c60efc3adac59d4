#pragma once

#include <CLI/CLI.hpp>

#include "cli/options/option_kinds.h"
#include "toolchain/sled_flags.h"

namespace flip::cli {

// The options that `flip cc` and `flip flags` share.
inline void AddBuildOptions(CLI::App& command, toolchain::BuildOptions& options) {
  AddOption(command, "--engine", "ENGINE", options.engine, "native (the default on x86-64) or compiler-rt");
  command.add_flag("--link", options.link_runtime,
                   "Link executables with libflip.so, so that they profile themselves without flip run");
  CLI::Option* survey = command.add_flag("--survey", options.survey,
                                         "Build without inlining, to count the calls that the source makes");
  AddOption(command, "--profile", "PROFILE", options.profile,
            "Leave the sleds out of the functions that this profile calls most")
      ->excludes(survey);
}

}  // namespace flip::cli
