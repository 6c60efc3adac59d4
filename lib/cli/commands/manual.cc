// flip man and flip completion, which describe the other commands as the parser knows them.

#include "cli/manual/manual.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/commands/commands.h"
#include "cli/options/option_kinds.h"

namespace flip::cli {
namespace {

Parameter DescribeParameter(const CLI::Option& option) {
  Parameter parameter;
  for (const std::string& name : option.get_snames()) parameter.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) parameter.flags.push_back("--" + name);
  parameter.description = option.get_description();
  parameter.required = option.get_required();
  parameter.repeats = option.get_expected_max() > 1;
  if (option.get_items_expected_max() == 0) return parameter;

  // CLI11 tells the choices only in this form: TEXT:{text,json}.
  const std::string type = option.get_type_name();
  parameter.value = option.get_positional() ? option.get_name(true) : type.substr(0, type.find(':'));
  if (parameter.value.empty()) parameter.value = "VALUE";
  if (const size_t open = type.find(":{"); open != std::string::npos)
    parameter.choices = CLI::detail::split(type.substr(open + 2, type.find('}', open) - open - 2), ',');
  return parameter;
}

Command DescribeCommand(const CLI::App& app) {
  Command command{app.get_name(), app.get_description(), app.get_footer(), {}, {}, {}};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    (option->get_positional() ? command.positionals : command.options).push_back(DescribeParameter(*option));
  }
  if (app.get_positionals_at_end() && !command.positionals.empty())
    command.positionals.back().is_command_line = true;
  for (const CLI::App* inner : app.get_subcommands({})) {
    if (!inner->get_group().empty()) command.commands.push_back(DescribeCommand(*inner));
  }
  return command;
}

}  // namespace

void AddManualCommands(CLI::App& app) {
  app.add_subcommand("man", "Print the man page, for `flip man | man -l -`")->callback([&app] {
    WriteManPage(DescribeCommand(app), std::cout);
  });

  CLI::App* script = app.add_subcommand("completion", "Print the script that lets a shell complete flip");
  const CLI::Option* shell = script->add_option("SHELL", "Load it with `source <(flip completion bash)`")
                                 ->transform(OneOf({"bash", "zsh"}))
                                 ->required();
  script->callback([shell] { std::cout << CompletionScript(shell->as<std::string>()); });

  // Hidden, since only those scripts call it.
  CLI::App* complete = app.add_subcommand("complete")->group("");
  const CLI::Option* words = AddCommandLineOption(*complete, "WORDS", "The command line up to the cursor");
  complete->callback([&app, words] { WriteCompletions(DescribeCommand(app), words->results(), std::cout); });
}

}  // namespace flip::cli
