#include "cli/dispatch.h"

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <exception>
#include <iostream>

#include "base/error.h"
#include "base/text.h"

namespace flip::cli {
namespace {

void ParseAndRun(CLI::App& app, int argc, char** argv) {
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

int Dispatch(int argc, char** argv, void (*add_commands)(CLI::App&)) {
  try {
    CLI::App app("FLIP profiles a program within an overhead target.", "flip");
    app.set_version_flag("--version", "flip " FLIP_VERSION);
    app.require_subcommand(0, 1);
    add_commands(app);
    ParseAndRun(app, argc, argv);
    return 0;
  } catch (const std::exception& error) {
    std::cout.flush();
    std::cerr << "flip: " << Printable(error.what()) << '\n';
    return kErrorStatus;
  }
}

}  // namespace flip::cli
