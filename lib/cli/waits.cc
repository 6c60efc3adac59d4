#include "cli/waits.h"

#include "analysis/trace/waits.h"
#include "cli/named_profile.h"
#include "cli/text_size.h"
#include "cli/warning.h"
#include "report/files/output_file.h"
#include "report/text/progress_bar.h"
#include "report/trace/notes.h"
#include "report/trace/waits.h"

namespace flip::cli {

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

}  // namespace flip::cli
