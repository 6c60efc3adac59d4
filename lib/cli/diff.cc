#include "cli/diff.h"

#include <iostream>

#include "analysis/diff/diff.h"
#include "base/error.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/named_profile.h"
#include "cli/text_size.h"
#include "report/diff/diff_report.h"
#include "report/files/output_file.h"

namespace flip::cli {
namespace {

using Gate = analysis::DiffOptions::Gate;

double Fraction(const std::string& option, const std::string& text) {
  const std::optional<double> percent = ParsePercent(text, option);
  if (!percent) Refuse(option, text, "is not a percentage; give one such as 5%");
  return *percent / 100;
}

}  // namespace

analysis::DiffOptions DiffOptionsOf(const DiffArguments& arguments) {
  analysis::DiffOptions options;
  options.ignore = arguments.ignore;
  if (arguments.fail_above) options.fail_above = Fraction("--fail-above", *arguments.fail_above);
  if (arguments.drift) options.drift = Fraction("--drift", *arguments.drift);
  if (arguments.gate != "all") options.gate = arguments.gate == "calls" ? Gate::kCalls : Gate::kTime;
  return options;
}

bool DiffProfiles(const DiffArguments& arguments) {
  const analysis::DiffOptions options = DiffOptionsOf(arguments);
  constexpr size_t kUsualRows = 10;
  const std::optional<size_t> rows = ChooseRows(arguments.limit, arguments.format, kUsualRows);
  const analysis::Profile before = LoadNamed(arguments.before).profile;
  WarnOfUnreadFiles(before);
  const analysis::Profile after = LoadNamed(arguments.after).profile;
  WarnOfUnreadFiles(after);
  const analysis::Diff diff = analysis::Compare(before, after, options);
  const report::DiffedRuns runs{diff, arguments.before, arguments.after, options.fail_above};
  report::WriteOutput(arguments.output, [&](std::ostream& out) {
    if (arguments.format == "json") {
      report::WriteDiffJson(runs, out);
    } else if (arguments.format == "html") {
      report::WriteDiffPage(runs, out);
    } else {
      report::WriteDiffText(runs, rows, TextSizeFor(arguments.output).columns, out);
    }
  });
  // The log of a CI job must say why it has failed.
  if (diff.fails() && !(arguments.format == "text" && report::IsStandardOutput(arguments.output))) {
    std::cerr << "flip: " << report::DescribeGate(runs) << '\n';
  }
  return !diff.fails();
}

}  // namespace flip::cli
