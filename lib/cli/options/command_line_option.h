#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace flip::cli {

// Adds a positional that takes another program's command line: its first word ends FLIP's own options. Read
// it with results().
inline CLI::Option* AddCommandLineOption(CLI::App& command, const std::string& name,
                                         const std::string& help) {
  // CLI11 would split a word like [a,b] given to an ordinary list. An option that is still short of its
  // minimum takes words as they are, and TakeAll does not enforce that minimum.
  constexpr int kMoreWordsThanExecAllows = 1 << 24;
  command.positionals_at_end();
  return command.add_option(name, help)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->expected(kMoreWordsThanExecAllows, -1)
      ->allow_extra_args(false)
      ->option_text("ARGS...");
}

}  // namespace flip::cli
