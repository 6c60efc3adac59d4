// flip graph: the static call graph of a program and its libraries.

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.h"
#include "cli/graph.h"

namespace flip::cli {

void AddGraphCommand(CLI::App& app) {
  const auto options = std::make_shared<GraphOptions>();
  CLI::App& command =
      *app.add_subcommand("graph", "Write the static call graph of a program and its libraries");
  const auto add_list = [&command](const char* name, std::vector<std::string>& list, const char* type,
                                   const char* help) {
    return command.add_option(name, list, help)->type_name(type)->allow_extra_args(false);
  };
  command.add_option("INPUT", options->input, "A program, a library, a profile or a MetaCG file")->required();
  add_list("--profile", options->profiles, "PROFILE", "Mark the calls that this profile shows as observed");
  add_list("--library", options->libraries, "NAME", "Also scan this library or plug-in, which has no sleds");
  command.add_flag("--all-libraries", options->all_libraries, "Scan every library, even the C library");
  CLI::Option* around = add_list("--around", options->around, "FUNCTION",
                                 "Keep only this function, its callers and its callees");
  command.add_option("--depth", options->depth, "How many calls --around reaches; the default is 1")
      ->type_name("N")
      ->needs(around);
  command.add_flag("--only-ran", options->only_ran, "Keep only the functions that ran in a profile");
  command.add_flag("--no-possible", options->no_possible, "Leave out the calls that are only possible");
  command.add_flag("--no-inlined", options->no_inlined,
                   "Leave out inlined calls, and functions that exist only inlined");
  command
      .add_option("--format", options->format,
                  "The default is dot for FILE.dot, else metacg4; metacg and json mean that too")
      ->transform(CLI::IsMember({"metacg4", "metacg2", "dot", "text", "metacg", "json"}, CLI::ignore_case));
  command.add_option("-o,--output", options->output, "Write the graph to this file")->type_name("FILE");
  command.callback([options] { WriteGraph(*options); });
}

}  // namespace flip::cli
