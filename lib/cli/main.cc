// bin/flip. It starts before every compilation and every run, so it holds only those two commands and loads
// only glibc. It hands all else to lib/flip/flip-offline.

#include <cctype>
#include <cerrno>
#include <cstdio>
#include <exception>
#include <span>
#include <string_view>

#include "base/programs/process.h"
#include "base/text.h"
#include "cli/dispatch.h"

namespace flip::cli {
namespace {

constinit std::span<char*> arguments;

[[noreturn]] void HandOver() {
  Words command = {InstalledFile("flip/flip-offline")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  Exec(command);
}

// `flip cc --profile` has a profile to read, and so goes to flip-offline too.
void AddCcWithoutProfiles(CLI::App& app) {
  AddCcCommand(app, [](const std::string&, toolchain::CompilerFamily) -> Words { HandOver(); });
}

}  // namespace
}  // namespace flip::cli

int main(int argc, char** argv) {
  namespace cli = flip::cli;
  // As flip-gcc, it is `flip cc gcc`. As flip-0.2, it is a version.
  constexpr std::string_view kPrefix = "flip-";
  if (const std::string_view name = program_invocation_short_name;
      name.starts_with(kPrefix) && name.size() > kPrefix.size() && std::isalpha(name[kPrefix.size()]) != 0) {
    flip::Words words = {"flip", "cc", std::string(name.substr(kPrefix.size()))};
    words.insert(words.end(), argv + 1, argv + argc);
    return cli::Dispatch(static_cast<int>(words.size()), flip::Pointers(words).data(),
                         cli::AddCcWithoutProfiles);
  }
  if (argc > 1) cli::arguments = {argv + 1, argv + argc};
  const std::string_view command = argc > 1 ? argv[1] : "";
  if (command == "cc") return cli::Dispatch(argc, argv, cli::AddCcWithoutProfiles);
  if (command == "run") return cli::Dispatch(argc, argv, cli::AddRunCommand);
  try {
    cli::HandOver();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "flip: %s\n", flip::Printable(error.what()).c_str());
    return cli::kErrorStatus;
  }
}
