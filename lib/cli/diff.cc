#include "cli/diff.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "analysis/diff/diff.h"
#include "analysis/load.h"
#include "base/error.h"
#include "base/text.h"
#include "report/diff/diff_report.h"
#include "report/output_file.h"
#include "report/progress_bar.h"

namespace flip::cli {
namespace {

using Gate = analysis::DiffOptions::Gate;

// Spelled as the overhead target is.
double ParsePercent(const std::string& option, const std::string& text) {
  const std::string trimmed(Trim(text));
  const std::string number = absl::StrReplaceAll(absl::StripSuffix(trimmed, "%"), {{",", "."}});
  double percent = 0;
  if (!absl::SimpleAtod(number, &percent) || !std::isfinite(percent) || percent < 0) {
    throw Error(option + " " + Quoted(text) + " is not a percentage; give one such as 5%");
  }
  if (!trimmed.ends_with('%') && percent > 0 && percent < 1) {
    throw Error(option + " " + Quoted(text) +
                " could be a fraction or a percentage; write it with %, as in 5%");
  }
  return percent / 100;
}

std::optional<size_t> ChooseRows(const DiffArguments& arguments) {
  size_t rows = 10;
  if (arguments.limit && arguments.format != "text") {
    throw Error("--limit shortens only the text; " + arguments.format + " holds every function");
  }
  if (arguments.limit && !absl::SimpleAtoi(*arguments.limit, &rows)) {
    throw Error("--limit " + Quoted(*arguments.limit) +
                " is not a number of rows; give one such as 50, or 0 for all");
  }
  return rows == 0 ? std::nullopt : std::optional(rows);
}

size_t ChooseColumns(const std::string& output) {
  winsize window{};
  const bool known = report::IsStandardOutput(output) && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0;
  return known && window.ws_col > 0 ? std::clamp<size_t>(window.ws_col, 60, 160) : 100;
}

analysis::Profile LoadNamed(const std::string& path) {
  report::ProgressBar bar("Merging");
  analysis::Profile profile = analysis::LoadProfile(path, {}, bar.Listener());
  analysis::Sources sources(profile.modules);
  analysis::NameFunctions(profile, sources);
  return profile;
}

}  // namespace

analysis::DiffOptions DiffOptionsOf(const DiffArguments& arguments) {
  analysis::DiffOptions options;
  options.ignore = arguments.ignore;
  if (arguments.fail_above) options.fail_above = ParsePercent("--fail-above", *arguments.fail_above);
  if (arguments.drift) options.drift = ParsePercent("--drift", *arguments.drift);
  if (arguments.gate != "all") options.gate = arguments.gate == "calls" ? Gate::kCalls : Gate::kTime;
  return options;
}

bool DiffProfiles(const DiffArguments& arguments) {
  const analysis::DiffOptions options = DiffOptionsOf(arguments);
  const std::optional<size_t> rows = ChooseRows(arguments);
  report::RefuseToOverwrite(arguments.output, arguments.before);
  report::RefuseToOverwrite(arguments.output, arguments.after);
  const analysis::Profile before = LoadNamed(arguments.before);
  const analysis::Diff diff = analysis::Compare(before, LoadNamed(arguments.after), options);
  const report::DiffedRuns runs{diff, arguments.before, arguments.after, options.fail_above};
  report::WriteOutput(arguments.output, [&](std::ostream& out) {
    if (arguments.format == "json") {
      report::WriteDiffJson(runs, out);
    } else if (arguments.format == "html") {
      report::WriteDiffPage(runs, out);
    } else {
      report::WriteDiffText(runs, rows, ChooseColumns(arguments.output), out);
    }
  });
  // The log of a CI job must say why it has failed.
  if (diff.fails() && !(arguments.format == "text" && report::IsStandardOutput(arguments.output))) {
    std::cerr << "flip: " << report::DescribeGate(runs) << '\n';
  }
  return !diff.fails();
}

}  // namespace flip::cli
