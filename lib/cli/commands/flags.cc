
#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/options/build_options.h"
#include "cli/options/option_kinds.h"
#include "report/text/terminal.h"

namespace flip::cli {
namespace {

struct FlagsOptions {
  toolchain::BuildOptions build;
  std::string step = "executable";
};

void PrintSledFlags(const Words& compiler, const FlagsOptions& options) {
  using toolchain::BuildStep;
  toolchain::CompilerCall call;
  if (!compiler.empty()) call = toolchain::ParseCompilerCall(compiler);
  call.step = BuildStep::kExecutable;
  if (options.step == "compile") call.step = BuildStep::kCompile;
  if (options.step == "shared") call.step = BuildStep::kSharedLibrary;
  toolchain::SledFlags flags = toolchain::SledFlagsFor(call, options.build);
  flags.before.insert(flags.before.end(), flags.after.begin(), flags.after.end());
  for (std::string& flag : flags.before) flag = report::ShellWord(flag);
  std::cout << Join(flags.before, " ") << '\n';
}

}  // namespace

void AddFlagsCommand(CLI::App& app) {
  CLI::App* command = app.add_subcommand("flags", "Print the flags that flip cc adds");
  const auto options = std::make_shared<FlagsOptions>();
  options->build.profile_flags = ExemptionFlagsOfProfile;
  AddBuildOptions(*command, options->build);
  command->add_option("--for", options->step, "The build step; the flags for a link also serve to compile")
      ->check(CLI::IsMember({"compile", "executable", "shared"}))
      ->capture_default_str();
  const CLI::Option* words =
      AddCommandLineOption(*command, "COMPILER", "The compiler to suit the flags to; Clang by default");
  command->callback([options, words] { PrintSledFlags(words->results(), *options); });
}

}  // namespace flip::cli
