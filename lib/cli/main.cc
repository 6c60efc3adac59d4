#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <exception>
#include <iostream>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"

namespace flip::cli {
namespace {

constexpr int kErrorStatus = 2;

void Dispatch(int argc, char** argv) {
  CLI::App app("FLIP profiles a program within an overhead target.", "flip");
  app.set_version_flag("--version", "flip " FLIP_VERSION);
  app.require_subcommand(0, 1);
  AddCcCommand(app);
  AddFlagsCommand(app);
  AddCheckCommand(app);
  AddRunCommand(app);
  AddReportCommand(app);
  AddCalibrateCommand(app);
  AddGraphCommand(app);
  AddSelectCommand(app);
  AddRefineCommand(app);
  AddExportCommand(app);
  AddDiffCommand(app);
  AddWaitsCommand(app);
  AddCtlCommand(app);
  AddTopCommand(app);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto commands = app.get_subcommands();
    const std::string command = commands.empty() ? "" : commands.front()->get_name() + " ";
    throw Error(std::string(error.what()) + "; see flip " + command + "--help");
  }
  if (!std::cout.flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Error(std::string("cannot write to standard output: ") + std::strerror(errno));
  }
}

}  // namespace
}  // namespace flip::cli

int main(int argc, char** argv) {
  try {
    flip::cli::Dispatch(argc, argv);
    return 0;
  } catch (const std::exception& error) {
    std::cout.flush();
    std::cerr << "flip: " << flip::Printable(error.what()) << '\n';
    return flip::cli::kErrorStatus;
  }
}
