#include "report/commands.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "report/text/terminal.h"

namespace flip::report {
namespace {

// Ranks, forked children and what follows an exec are parts of one run.
size_t CountRuns(const analysis::Profile& profile) {
  std::set<std::pair<std::string_view, uint32_t>> seen;
  size_t runs = 0;
  for (const analysis::Process& process : profile.processes) {
    const bool is_child = seen.contains({process.host, process.parent_pid});
    const bool is_new = seen.emplace(process.host, process.pid).second;
    if (is_new && !is_child && !process.rank && process.recorded_ns() > 0) ++runs;
  }
  return runs;
}

}  // namespace

std::vector<Command> CommandsOf(const analysis::Profile& profile) {
  std::vector<Command> commands;
  std::set<Command> seen;
  const auto add = [&](const analysis::Process& process) {
    if (process.recorded_ns() > 0 && seen.insert(process.command).second) commands.push_back(process.command);
  };
  add(profile.Leader());
  std::ranges::for_each(profile.processes, add);
  if (commands.empty()) commands.push_back(profile.Leader().command);
  return commands;
}

std::string CommandOf(const analysis::Profile& profile, std::string (*spell)(std::string_view)) {
  constexpr size_t kMostNamed = 5;
  const std::vector<Command> commands = CommandsOf(profile);
  std::vector<std::string> lines;
  for (Command command : std::span(commands).first(std::min(commands.size(), kMostNamed))) {
    if (spell != nullptr) std::ranges::transform(command, command.begin(), spell);
    lines.push_back(absl::StrJoin(command, " "));
  }
  if (commands.size() > kMostNamed) lines.emplace_back("…");
  if (commands.size() > 1)
    return absl::StrCat("the sum of ", FormatCount(commands.size()),
                        " commands: ", absl::StrJoin(lines, "; "));
  const size_t runs = CountRuns(profile);
  return runs > 1 ? absl::StrCat("the sum of ", FormatCount(runs), " runs of ", lines.front())
                  : lines.front();
}

}  // namespace flip::report
