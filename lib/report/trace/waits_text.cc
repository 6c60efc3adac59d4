// Waits for people to read.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <ostream>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "analysis/names.h"
#include "base/text.h"
#include "report/grid.h"
#include "report/rank_list.h"
#include "report/terminal.h"
#include "report/trace/notes.h"
#include "report/trace/waits.h"

namespace flip::report {
namespace {

using analysis::AddSaturating;
using analysis::PathId;
using analysis::Profile;
using analysis::Wait;
using analysis::WaitKind;
using analysis::Waits;

constexpr size_t kDetailIndent = 11;

struct Group {
  const Wait* largest = nullptr;
  uint64_t ns = 0;
  uint64_t calls = 0;
  std::set<uint32_t> ranks;
  std::map<std::pair<uint32_t, PathId>, uint64_t> ns_by_cause;
};

// In order of falling time.
template <typename KeyOf>
std::vector<Group> GroupBy(const Waits& waits, KeyOf key_of) {
  std::map<decltype(key_of(Wait{})), Group> by_key;
  for (const Wait& wait : waits.waits) {
    Group& group = by_key[key_of(wait)];
    if (group.largest == nullptr) group.largest = &wait;
    AddSaturating(group.ns, wait.ns);
    AddSaturating(group.calls, wait.calls);
    group.ranks.insert(wait.rank);
    AddSaturating(group.ns_by_cause[{wait.cause_rank, wait.cause_path}], wait.ns);
  }
  std::vector<Group> groups;
  groups.reserve(by_key.size());
  for (auto& [key, group] : by_key) groups.push_back(std::move(group));
  std::ranges::stable_sort(groups, std::greater{}, &Group::ns);
  return groups;
}

std::string Share(uint64_t part, uint64_t whole) {
  return absl::StrFormat("%.1f%%", 100.0 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string RanksText(const std::set<uint32_t>& ranks) {
  RankList list;
  for (const uint32_t rank : ranks) list.Add(rank);
  return list.Text();
}

class WaitsPage {
 public:
  WaitsPage(const Profile& profile, const Waits& waits, size_t columns, std::optional<size_t> limit,
            std::ostream& out)
      : profile_(profile), waits_(waits), columns_(columns), limit_(limit), out_(out) {
    for (const Wait& wait : waits.waits) AddSaturating(all_ns_, wait.ns);
  }

  void Write() const {
    WriteHeading();
    if (waits_.waits.empty()) return;
    WriteKinds();
    WritePaths();
    WriteCauses();
  }

 private:
  void WriteHeading() const {
    out_ << Abbreviate("Waits in " + Printable(absl::StrJoin(profile_.Leader().command, " ")), columns_)
         << '\n';
    const uint64_t matched = waits_.operations.matched;
    std::string text = absl::StrCat(Counted(profile_.job.size, "rank", "ranks"), ", ",
                                    Counted(matched, "operation", "operations"), " matched");
    if (all_ns_ > 0) {
      absl::StrAppend(&text, "; measured ", FormatDuration(all_ns_), " of waiting, ",
                      Share(all_ns_, waits_.analyzed_ns), " of the time in the traced calls that can wait");
    } else if (matched > 0) {
      text += "; none of them waited";
    }
    out_ << Wrap(text, columns_);
    const analysis::TraceCoverage& coverage = waits_.coverage;
    if (coverage.clock_error_ns > 0 && coverage.unaligned_processes == 0) {
      out_ << "Clocks are aligned to within " << FormatDuration(coverage.clock_error_ns) << " of rank 0's\n";
    }
    for (const std::string& note : WaitNotes(waits_)) out_ << Wrap(note, columns_);
  }

  void WriteKinds() const {
    Grid grid({"wait", "share", "calls"}, "kind");
    for (const Group& group : GroupBy(waits_, [](const Wait& wait) { return wait.kind; })) {
      grid.Add(Figures(group), ShortName::OfText(WaitKindTitle(group.largest->kind)));
    }
    out_ << '\n';
    grid.Write(columns_, out_);
  }

  void WritePaths() const {
    const std::vector<Group> groups =
        GroupBy(waits_, [](const Wait& wait) { return std::pair(wait.kind, wait.path); });
    out_ << "\nWhere ranks waited\n";
    for (size_t i = 0; i < Shown(groups); ++i) {
      const Group& group = groups[i];
      const auto& [cause, ns] =
          *std::ranges::max_element(group.ns_by_cause, {}, [](const auto& entry) { return entry.second; });
      const std::string indent(kDetailIndent, ' ');
      WritePath(absl::StrFormat("%*s  ", kDetailIndent - 2, FormatDuration(group.ns)), group.largest->path);
      out_ << indent
           << Abbreviate(absl::StrCat(WaitKindTitle(group.largest->kind), " in ",
                                      Counted(group.calls, "call", "calls"), " on ", RanksText(group.ranks)),
                         columns_ - kDetailIndent)
           << '\n';
      WritePath(absl::StrCat(indent, Share(ns, group.ns), " for rank ", cause.first, " to reach "),
                cause.second);
    }
    WriteRest(groups);
  }

  void WriteCauses() const {
    const std::vector<Group> groups = GroupBy(waits_, [](const Wait& wait) { return wait.cause_rank; });
    Grid grid({"wait", "share", "calls", "rank"}, "kept waiting");
    for (size_t i = 0; i < Shown(groups); ++i) {
      std::vector<std::string> figures = Figures(groups[i]);
      figures.push_back(absl::StrCat(groups[i].largest->cause_rank));
      grid.Add(std::move(figures), ShortName::OfText(RanksText(groups[i].ranks)));
    }
    out_ << "\nWho was late\n";
    grid.Write(columns_, out_);
    WriteRest(groups);
  }

  // The innermost calls tell the most, so outer ones go first if the line is too long.
  void WritePath(const std::string& prefix, PathId id) const {
    const size_t width = columns_ - Width(prefix);
    const std::string elided = "... > ";
    const analysis::CallPath& path = waits_.paths[id];
    std::string text;
    for (size_t i = path.size(); i-- > 0;) {
      const analysis::Function& function = profile_.functions[path[i]];
      std::string longer =
          Printable(function.is_region() ? function.name : analysis::BareName(function.name));
      if (!text.empty()) absl::StrAppend(&longer, " > ", text);
      if (i + 2 < path.size() && Width(longer) + (i > 0 ? elided.size() : 0) > width) {
        text.insert(0, elided);
        break;
      }
      text = std::move(longer);
    }
    out_ << prefix << Abbreviate(text, width) << '\n';
  }

  [[nodiscard]] std::vector<std::string> Figures(const Group& group) const {
    return {FormatDuration(group.ns), Share(group.ns, all_ns_), FormatCount(group.calls)};
  }

  [[nodiscard]] size_t Shown(const std::vector<Group>& groups) const {
    return std::min(groups.size(), limit_.value_or(groups.size()));
  }

  void WriteRest(const std::vector<Group>& groups) const {
    if (Shown(groups) == groups.size()) return;
    out_ << " and " << FormatCount(groups.size() - Shown(groups)) << " more; -n 0 shows all\n";
  }

  const Profile& profile_;
  const Waits& waits_;
  size_t columns_;
  std::optional<size_t> limit_;
  std::ostream& out_;
  uint64_t all_ns_ = 0;
};

}  // namespace

const char* WaitKindTitle(WaitKind kind) {
  constexpr std::array<const char*, analysis::kWaitKinds> kTitles = {
      "late sender",  "wait at barrier", "wait at N-to-N", "late broadcast",
      "early reduce", "early scan",      "late receiver"};
  return kTitles.at(static_cast<size_t>(kind));
}

void WriteWaitsText(const Profile& profile, const Waits& waits, size_t columns, std::optional<size_t> limit,
                    std::ostream& out) {
  WaitsPage(profile, waits, columns, limit, out).Write();
}

}  // namespace flip::report
