#include "report/states.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <array>
#include <vector>

#include "report/text/terminal.h"

namespace flip::report {

std::string DescribeStates(const analysis::Profile& profile) {
  constexpr std::array<const char*, format::kCauses> kPhrases = {
      "other", "files and pipes", "locks", "the network", "sleep", "child processes", "suspended"};
  const analysis::Figures& time = profile.all_time;
  if (!time.is_split || time.self_ns == 0) return "";
  const auto share = [&](uint64_t ns) {
    return FormatPercent(static_cast<double>(ns) / static_cast<double>(time.self_ns));
  };
  std::vector<std::string> causes;
  for (const format::Cause cause : time.MainCauses()) {
    if (time.blocked_on(cause) > time.self_ns / 100)
      causes.push_back(
          absl::StrCat(kPhrases.at(static_cast<size_t>(cause)), " ", share(time.blocked_on(cause))));
  }
  return absl::StrCat("Running ", share(time.running_ns), ", ready ", share(time.ready_ns),
                      time.ready_ns > time.self_ns / 20 ? " (waiting for a core)" : "", ", blocked ",
                      share(time.blocked_ns()),
                      causes.empty() ? "" : " (" + absl::StrJoin(causes, ", ") + ")");
}

}  // namespace flip::report
