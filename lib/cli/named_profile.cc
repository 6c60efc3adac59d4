#include "cli/named_profile.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <filesystem>
#include <fstream>
#include <utility>

#include "analysis/run/load.h"
#include "base/error.h"
#include "base/programs/warning.h"
#include "base/run_id.h"
#include "base/text.h"
#include "format/entry_names.h"
#include "report/incomplete.h"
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

std::string JobOf(const std::filesystem::path& profile) {
  std::string job;
  std::ifstream file(profile / format::kJobFile);
  std::getline(file, job);
  return job;
}

// The jobs of an array all ask for NAME.flip, which only one of them has. In a batch job whose own profile
// lies beside `path` as NAME.NUMBER.flip, this says so.
void WarnIfOfAnotherJob(const std::string& path) {
  const std::string job = BatchJob();
  if (job.empty() || JobOf(path) == job) return;
  const std::string stem(absl::StripSuffix(absl::StripSuffix(path, "/"), ".flip"));
  std::string own;
  for (size_t number = 1;; ++number) {
    const std::string numbered = absl::StrCat(stem, ".", number, ".flip");
    if (std::error_code ignored; !std::filesystem::exists(numbered, ignored)) break;
    if (JobOf(numbered) == job) own = numbered;
  }
  if (!own.empty()) Warn(absl::StrCat(path, " is not from this batch job, ", job, "; its profile is ", own));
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
  for (const std::string& note : {report::DescribeIncomplete(profile), report::DescribeUnrecorded(profile)}) {
    if (!note.empty()) Warn(prefix + note);
  }
}

void WarnOfUnreadFiles(const analysis::Profile& profile) {
  if (!profile.file_faults.empty()) Warn(report::DescribeIncomplete(profile));
}

}  // namespace flip::cli
