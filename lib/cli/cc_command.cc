#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>

#include "cli/build_options.h"
#include "cli/command_line_option.h"
#include "cli/commands.h"
#include "cli/link.h"

namespace flip::cli {
namespace {

void CompileWithSleds(const Words& user_command, const BuildOptions& options) {
  const CompilerCall call = ParseCompilerCall(user_command);
  const SledFlags flags = SledFlagsFor(call, options);
  const auto end_of_options = std::ranges::find(call.arguments, "--");
  Words command = call.compiler;
  command.insert(command.end(), flags.before.begin(), flags.before.end());
  command.insert(command.end(), call.arguments.begin(), end_of_options);
  command.insert(command.end(), flags.after.begin(), flags.after.end());
  command.insert(command.end(), end_of_options, call.arguments.end());
  if (call.step == BuildStep::kQuery || call.step == BuildStep::kCompile) Exec(command);
  Link(command, call);
}

}  // namespace

void AddCcCommand(CLI::App& app) {
  CLI::App* command = app.add_subcommand("cc", "Run a compiler with the flags that add sleds");
  const auto options = std::make_shared<BuildOptions>();
  AddBuildOptions(*command, *options);
  const CLI::Option* words =
      AddCommandLineOption(*command, "COMPILER",
                           "Clang, Flang, GCC, gfortran or an MPI wrapper, and its arguments")
          ->required();
  command->callback([options, words] { CompileWithSleds(words->results(), *options); });
}

}  // namespace flip::cli
