#pragma once

#include <CLI/CLI.hpp>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace flip::cli {

// Adds a command that calls `run` with the options, once the parser has filled them in.
template <typename Options>
std::pair<CLI::App&, Options&> AddCommand(CLI::App& app, const char* name, const char* help,
                                          void (*run)(const Options&)) {
  const auto options = std::make_shared<Options>();
  return {*app.add_subcommand(name, help)->callback([=] { run(*options); }), *options};
}

// `type` is what the help calls the value.
CLI::Option* AddOption(CLI::App& command, const char* name, const char* type, auto& value, const char* help) {
  return command.add_option(name, value, help)->type_name(type);
}

// For transform(): it takes any letter case, and leaves the choice's own.
inline CLI::Validator OneOf(const std::vector<std::string>& choices) {
  return CLI::IsMember(choices, CLI::ignore_case);
}

CLI::Option* AddChoice(CLI::App& command, const char* name, const std::vector<std::string>& choices,
                       auto& value, const char* help) {
  return command.add_option(name, value, help)->transform(OneOf(choices));
}

// Each time it takes one word as it is, where CLI11 would split [a,b] or take the positionals too.
inline CLI::Option* AddRepeatedOption(CLI::App& command, const char* name, const char* type,
                                      std::vector<std::string>& words, const char* help) {
  return AddOption(command, name, type, words, help)->allow_extra_args(false);
}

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
