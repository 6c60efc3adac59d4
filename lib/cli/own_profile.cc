#include "cli/own_profile.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <filesystem>
#include <fstream>
#include <system_error>

#include "base/run_id.h"
#include "cli/warning.h"
#include "format/entry_names.h"

namespace flip::cli {
namespace {

std::string JobOf(const std::filesystem::path& profile) {
  std::string job;
  std::ifstream file(profile / format::kJobFile);
  std::getline(file, job);
  return job;
}

}  // namespace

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

}  // namespace flip::cli
