// Waits for people to read.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "analysis/run/names/lookup.h"
#include "analysis/trace/wait_groups.h"
#include "base/text.h"
#include "report/commands.h"
#include "report/rank_list.h"
#include "report/text/grid.h"
#include "report/text/terminal.h"
#include "report/trace/notes.h"
#include "report/trace/waits.h"

namespace flip::report {
namespace {

using analysis::PathId;
using analysis::Profile;
using analysis::WaitGroup;
using analysis::WaitKind;
using analysis::Waits;
using analysis::WaitsBy;

constexpr size_t kDetailIndent = 11;

class WaitsPage {
 public:
  WaitsPage(const Profile& profile, const Waits& waits, size_t columns, std::optional<size_t> limit,
            std::ostream& out)
      : profile_(profile), waits_(waits), columns_(columns), limit_(limit), out_(out) {}

  void Write() const {
    WriteHeading();
    if (waits_.waits.empty()) return;
    WriteKinds();
    WritePaths();
    WriteCauses();
  }

 private:
  void WriteHeading() const {
    out_ << Abbreviate("Waits in " + Printable(CommandOf(profile_)), columns_) << '\n';
    const std::vector<std::string> notes = WaitNotes(waits_);
    const uint64_t matched = waits_.operations.matched;
    std::string text = absl::StrCat(Counted(profile_.job.size, "rank", "ranks"), ", ",
                                    Counted(matched, "operation", "operations"), " matched");
    if (waits_.ns > 0) {
      absl::StrAppend(&text, notes.empty() ? "; measured " : "; found ", FormatDuration(waits_.ns),
                      " of waiting, ", ShareCell(waits_.ns, waits_.analyzed_ns),
                      " of the time in the traced calls that can wait");
    } else if (matched > 0) {
      text += "; none of them waited";
    }
    out_ << Wrap(text, columns_);
    if (waits_.other_mpi_ns > std::max(waits_.ns, profile_.total_ns() / 10) / 10) {
      out_ << Wrap(absl::StrCat("MPI's other calls took ", FormatDuration(waits_.other_mpi_ns),
                                "; waiting in those, such as polling, is not seen"),
                   columns_);
    }
    const analysis::TraceCoverage& coverage = waits_.coverage;
    if (coverage.clock_error_ns > 0 && coverage.unaligned_processes == 0) {
      out_ << "Clocks are aligned to within " << FormatDuration(coverage.clock_error_ns) << " of rank 0's\n";
    }
    for (const std::string& note : notes) out_ << Wrap(note, columns_);
  }

  void WriteKinds() const {
    Grid grid({"wait", "share", "calls"}, "kind");
    for (const WaitGroup& group : GroupWaits(waits_, WaitsBy::kKind)) {
      grid.Add(Figures(group), ShortName::OfText(WaitKindTitle(group.longest.kind)));
    }
    out_ << '\n';
    grid.Write(columns_, out_);
  }

  void WritePaths() const {
    const std::vector<WaitGroup> groups = GroupWaits(waits_, WaitsBy::kKindAndPath);
    out_ << "\nWhere ranks waited\n";
    for (size_t i = 0; i < Shown(groups); ++i) {
      const WaitGroup& group = groups[i];
      const std::string indent(kDetailIndent, ' ');
      WritePath(absl::StrFormat("%*s  ", kDetailIndent - 2, FormatDuration(group.ns)), group.longest.path);
      out_ << indent
           << Abbreviate(
                  absl::StrCat(WaitKindTitle(group.longest.kind), " in ",
                               Counted(group.calls, "call", "calls"), " on ", RankList(group.ranks).Text()),
                  columns_ - kDetailIndent)
           << '\n';
      WritePath(absl::StrCat(indent, ShareCell(group.cause_ns, group.ns), " for rank ", group.cause_rank,
                             " to reach "),
                group.cause_path);
    }
    WriteRest(groups);
  }

  void WriteCauses() const {
    const std::vector<WaitGroup> groups = GroupWaits(waits_, WaitsBy::kCauseRank);
    Grid grid({"wait", "share", "calls", "rank"}, "kept waiting");
    for (size_t i = 0; i < Shown(groups); ++i) {
      std::vector<std::string> figures = Figures(groups[i]);
      figures.push_back(absl::StrCat(groups[i].cause_rank));
      grid.Add(std::move(figures), ShortName::OfText(RankList(groups[i].ranks).Text()));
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

  [[nodiscard]] std::vector<std::string> Figures(const WaitGroup& group) const {
    return {FormatDuration(group.ns), ShareCell(group.ns, waits_.ns), FormatCount(group.calls)};
  }

  [[nodiscard]] size_t Shown(const std::vector<WaitGroup>& groups) const {
    return std::min(groups.size(), limit_.value_or(groups.size()));
  }

  void WriteRest(const std::vector<WaitGroup>& groups) const {
    if (Shown(groups) == groups.size()) return;
    out_ << "… and " << FormatCount(groups.size() - Shown(groups)) << " more; -n 0 shows all\n";
  }

  const Profile& profile_;
  const Waits& waits_;
  size_t columns_;
  std::optional<size_t> limit_;
  std::ostream& out_;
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
