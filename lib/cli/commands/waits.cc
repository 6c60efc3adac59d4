// flip waits: who waited for whom?

#include "analysis/trace/waits.h"

#include <CLI/CLI.hpp>

#include "base/programs/warning.h"
#include "cli/commands/commands.h"
#include "cli/named_profile.h"
#include "cli/options/option_kinds.h"
#include "cli/text_size.h"
#include "report/files/output_file.h"
#include "report/text/progress_bar.h"
#include "report/trace/notes.h"
#include "report/trace/waits.h"

namespace flip::cli {
namespace {

struct WaitsOptions {
  std::string profile;
  std::string format = "text";
  std::string output;
  std::optional<std::string> limit;
};

void ReportWaits(const WaitsOptions& options) {
  constexpr size_t kUsualRows = 8;
  const std::optional<size_t> limit = ChooseRows(options.limit, options.format, kUsualRows);
  const analysis::Profile profile = LoadNamed(options.profile).profile;
  const analysis::Waits waits =
      analysis::FindWaits(options.profile, profile, report::ProgressBar("Matching").Listener());

  report::WriteOutput(options.output, [&](std::ostream& out) {
    if (options.format == "json") {
      report::WriteWaitsJson(profile, waits, out);
    } else if (options.format == "csv") {
      report::WriteWaitsCsv(profile, waits, out);
    } else {
      report::WriteWaitsText(profile, waits, TextSizeFor(options.output).columns, limit, out);
    }
  });
  // CSV has no place for them.
  if (options.format != "csv") return;
  for (const std::string& note : report::WaitNotes(waits)) Warn(note);
}

}  // namespace

void AddWaitsCommand(CLI::App& app) {
  const auto [command, options] =
      AddCommand(app, "waits", "Find where ranks waited for each other, in a trace", ReportWaits);
  command.add_option("PROFILE", options.profile, "A profile directory from `flip run --trace`")->required();
  AddChoice(command, "--format", {"text", "json", "csv"}, options.format, "The default is text");
  AddOption(command, "-o,--output", "FILE", options.output, "Write to this file");
  AddOption(command, "-n,--limit", "ROWS", options.limit,
            "Rows in each table of text: 8 by default, and 0 for all");
}

}  // namespace flip::cli
