#include "cli/waits.h"

#include <absl/strings/numbers.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "analysis/load.h"
#include "analysis/trace/waits.h"
#include "base/error.h"
#include "base/text.h"
#include "report/output_file.h"
#include "report/progress_bar.h"
#include "report/trace/notes.h"
#include "report/trace/waits.h"

namespace flip::cli {
namespace {

std::optional<size_t> ChooseLimit(const WaitsOptions& options) {
  constexpr size_t kUsualRows = 8;
  if (!options.limit) return kUsualRows;
  if (options.format != "text") {
    throw Error("--limit shortens only the text report; " + options.format + " holds every row");
  }
  size_t limit = 0;
  if (!absl::SimpleAtoi(*options.limit, &limit)) {
    throw Error("--limit " + Quoted(*options.limit) +
                " is not a number of rows; give one such as 50, or 0 for all");
  }
  return limit == 0 ? std::nullopt : std::optional(limit);
}

size_t ChooseColumns(const WaitsOptions& options) {
  winsize window{};
  const bool is_terminal = report::IsStandardOutput(options.output) &&
                           ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  return is_terminal ? std::clamp<size_t>(window.ws_col, 60, 160) : 100;
}

}  // namespace

void ReportWaits(const WaitsOptions& options) {
  const std::optional<size_t> limit = ChooseLimit(options);
  analysis::Profile profile =
      analysis::LoadProfile(options.profile, {}, report::ProgressBar("Merging").Listener());
  analysis::Sources sources(profile.modules);
  analysis::NameFunctions(profile, sources);
  const analysis::Waits waits =
      analysis::FindWaits(options.profile, profile, report::ProgressBar("Matching").Listener());

  report::WriteOutput(options.output, [&](std::ostream& out) {
    if (options.format == "json") {
      report::WriteWaitsJson(profile, waits, out);
    } else if (options.format == "csv") {
      report::WriteWaitsCsv(profile, waits, out);
    } else {
      report::WriteWaitsText(profile, waits, ChooseColumns(options), limit, out);
    }
  });
  // CSV has no place for them.
  if (options.format != "csv") return;
  for (const std::string& note : report::WaitNotes(waits)) std::cerr << "flip: warning: " << note << '\n';
}

}  // namespace flip::cli
