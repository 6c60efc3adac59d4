#include "cli/named_profile.h"

#include <absl/strings/numbers.h>

#include <utility>

#include "analysis/run/load.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/own_profile.h"
#include "cli/warning.h"
#include "report/incomplete.h"
#include "report/text/gaps.h"
#include "report/text/progress_bar.h"

namespace flip::cli {
namespace {

std::optional<uint32_t> ParseIndex(const std::string& option, const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  uint32_t number = 0;
  if (!absl::SimpleAtoi(*text, &number)) {
    throw Error(option + " " + Quoted(*text) + " is not a number; give one, counting from 0");
  }
  return number;
}

}  // namespace

analysis::Scope ParseScope(const std::optional<std::string>& rank, const std::optional<std::string>& thread) {
  return {.rank = ParseIndex("--rank", rank), .thread = ParseIndex("--thread", thread)};
}

NamedProfile LoadNamed(const std::string& path, const analysis::Scope& scope) {
  WarnIfOfAnotherJob(path);
  analysis::Profile profile = analysis::LoadProfile(path, scope, report::ProgressBar("Merging").Listener());
  analysis::Sources sources(profile.modules);
  analysis::NameFunctions(profile, sources);
  return {std::move(profile), std::move(sources)};
}

void WarnOfMissingParts(const analysis::Profile& profile, const std::string& prefix) {
  for (const std::string& note : {report::DescribeIncomplete(profile), report::DescribeGaps(profile)}) {
    if (!note.empty()) Warn(prefix + note);
  }
}

void WarnOfUnreadFiles(const analysis::Profile& profile) {
  if (!profile.file_faults.empty()) Warn(report::DescribeIncomplete(profile));
}

}  // namespace flip::cli
