#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands/commands.h"
#include "cli/options/build_options.h"
#include "cli/options/option_kinds.h"

namespace flip::cli {

void AddCcCommand(CLI::App& app, toolchain::ProfileFlags profile_flags) {
  CLI::App* command = app.add_subcommand("cc", "Run a compiler with the flags that add sleds");
  const auto options = std::make_shared<toolchain::BuildOptions>();
  options->profile_flags = profile_flags;
  AddBuildOptions(*command, *options);
  const CLI::Option* words =
      AddCommandLineOption(*command, "COMPILER",
                           "Clang, Flang, GCC, gfortran, nvcc or an MPI wrapper, and its arguments")
          ->required();
  command->callback([options, words] { toolchain::CompileWithSleds(words->results(), *options); });
}

}  // namespace flip::cli
