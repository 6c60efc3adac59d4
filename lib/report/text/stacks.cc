// Where the threads of an unfinished run were.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>
#include <ostream>
#include <set>
#include <span>
#include <vector>

#include "report/rank_list.h"
#include "report/text/page.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using analysis::FunctionId;

// Unless all rows are asked for.
constexpr size_t kShownStacks = 8;
constexpr size_t kShownOuterFrames = 4;
constexpr size_t kShownInnerFrames = 12;

// The threads with one stack.
struct Group {
  const analysis::Process* process = nullptr;
  const analysis::Stack* stack = nullptr;
  uint64_t others = 0;
  std::set<uint32_t> ranks_of_others;
};

std::vector<Group> GroupStacks(const analysis::Profile& profile) {
  std::vector<Group> groups;
  std::map<std::vector<FunctionId>, size_t> group_indices;
  for (const analysis::Process& process : profile.processes) {
    for (const analysis::Stack& stack : process.stacks) {
      const auto [entry, is_new] = group_indices.try_emplace(stack.frames, groups.size());
      if (is_new) {
        groups.push_back({.process = &process, .stack = &stack, .ranks_of_others = {}});
        continue;
      }
      ++groups[entry->second].others;
      if (process.rank) groups[entry->second].ranks_of_others.insert(*process.rank);
    }
  }
  // The threads of libraries come last.
  std::ranges::stable_partition(groups, [&](const Group& group) {
    return std::ranges::any_of(group.stack->frames,
                               [&](FunctionId id) { return profile.functions[id].tier.has_value(); });
  });
  return groups;
}

std::string Title(const Group& group) {
  std::string title = absl::StrCat("Stack of thread ", group.stack->tid, " in process ", group.process->pid);
  if (!group.stack->helper.empty()) absl::StrAppend(&title, ", ", group.stack->helper);
  if (group.process->rank) absl::StrAppend(&title, " (rank ", *group.process->rank, ")");
  if (group.others > 0) absl::StrAppend(&title, " and of ", Counted(group.others, "other", "others"));
  RankList ranks;
  for (const uint32_t rank : group.ranks_of_others) ranks.Add(rank);
  if (ranks.size() > 0) absl::StrAppend(&title, " (", ranks.Text(), ")");
  return title + ", outermost first:";
}

void WriteFrames(const TextPage& page, const std::vector<FunctionId>& frames) {
  if (frames.empty()) page.out << "  (stack not known)\n";
  const size_t shown = kShownOuterFrames + kShownInnerFrames;
  const size_t skipped = page.layout.limit && frames.size() > shown + 1 ? frames.size() - shown : 0;
  for (size_t i = 0; i < frames.size(); ++i) {
    if (i == kShownOuterFrames && skipped > 0) {
      page.out << "  … " << FormatCount(skipped) << " frames\n";
      i += skipped;
    }
    const analysis::Function& function = page.profile.functions[frames[i]];
    const std::string tag = function.role ? " " + RoleTag(function) : "";
    page.out << "  " << ShortName::Of(function).Fit(page.layout.columns - 2 - tag.size()) << tag << '\n';
  }
}

}  // namespace

void WriteStacks(const TextPage& page) {
  const std::vector<Group> groups = GroupStacks(page.profile);
  const size_t shown = page.layout.limit ? std::min(groups.size(), kShownStacks) : groups.size();
  for (const Group& group : std::span(groups).first(shown)) {
    page.out << '\n';
    page.Paragraph(Title(group));
    WriteFrames(page, group.stack->frames);
  }
  if (shown < groups.size()) {
    page.Paragraph(absl::StrCat("… and ", Counted(groups.size() - shown, "more stack", "more stacks"),
                                "; --limit 0 shows all"));
  }
}

}  // namespace flip::report
