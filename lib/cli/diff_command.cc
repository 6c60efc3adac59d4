// flip diff: what has changed between two runs?

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <memory>

#include "cli/commands.h"
#include "cli/diff.h"

namespace flip::cli {

void AddDiffCommand(CLI::App& app) {
  const auto arguments = std::make_shared<DiffArguments>();
  CLI::App& command = *app.add_subcommand("diff", "Compare two profiles");
  command.add_option("BEFORE", arguments->before, "The profile to compare with")->required();
  command.add_option("AFTER", arguments->after, "The profile of the changed program")->required();
  command.add_option("--format", arguments->format, "The default is text; html is a flame graph")
      ->transform(CLI::IsMember({"text", "json", "html"}, CLI::ignore_case));
  command.add_option("-o,--output", arguments->output, "Write to this file")->type_name("FILE");
  CLI::Option* fail_above =
      command
          .add_option("--fail-above", arguments->fail_above,
                      "Exit with 1 if a function's calls or time grew by more than this")
          ->type_name("PERCENT");
  command.add_option("--gate", arguments->gate, "What may fail; the default is all")
      ->transform(CLI::IsMember({"all", "calls", "time"}, CLI::ignore_case))
      ->needs(fail_above);
  command
      .add_option("--ignore", arguments->ignore,
                  "Never fail on names that contain this text or match this shell pattern; may be repeated")
      ->type_name("PATTERN")
      ->allow_extra_args(false)
      ->needs(fail_above);
  command
      .add_option("--drift", arguments->drift,
                  "How far the machine's speed varies either way; the default is 30%")
      ->type_name("PERCENT");
  command
      .add_option("-n,--limit", arguments->limit,
                  "Rows in each table of the text: 10 by default, and 0 for all")
      ->type_name("ROWS");
  command.callback([arguments] {
    if (!DiffProfiles(*arguments)) std::exit(EXIT_FAILURE);
  });
}

}  // namespace flip::cli
