// The lines at the top of every text report.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <ostream>
#include <set>
#include <string_view>
#include <utility>

#include "analysis/findings/findings.h"
#include "analysis/ranks/balance.h"
#include "base/text.h"
#include "report/commands.h"
#include "report/incomplete.h"
#include "report/states.h"
#include "report/text/page.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using analysis::Basis;
using analysis::Profile;
using format::Role;

constexpr size_t kNameWidth = 40;

std::string DescribeSize(const Profile& profile) {
  std::string text = FormatDuration(profile.wall_ns) + " wall, ";
  const size_t ranks = profile.job.ranks.size();
  if (ranks > 0) {
    std::set<std::string_view> hosts;
    for (const analysis::Rank& rank : profile.job.ranks) hosts.insert(profile.processes[rank.process].host);
    absl::StrAppend(&text, Counted(ranks, "rank", "ranks"), " on ", Counted(hosts.size(), "host", "hosts"),
                    ", ");
  }
  text += Counted(profile.threads, "thread", "threads");
  if (profile.idle_helpers > 0)
    absl::StrAppend(&text, " (", Counted(profile.idle_helpers, "idle helper", "idle helpers"), ")");
  if (profile.processes.size() > std::max<size_t>(ranks, 1)) {
    absl::StrAppend(&text, " in ", FormatCount(profile.processes.size()), " processes");
  }
  if (profile.samples > 0) absl::StrAppend(&text, ", ", Counted(profile.samples, "sample", "samples"));
  return text;
}

std::string DescribeScope(const Profile& profile) {
  const auto& [rank, thread] = profile.scope;
  std::string text = "Only ";
  if (thread) absl::StrAppend(&text, "thread ", *thread, " of ");
  absl::StrAppend(&text, rank ? absl::StrCat("rank ", *rank) : "each process", " is shown");
  const char* separator = ": ";
  for (const analysis::NumberedThreads& threads : profile.thread_roles) {
    if (thread && threads.role.kind != analysis::ThreadRole::Kind::kProgram)
      absl::StrAppend(&text, std::exchange(separator, ", or "), threads.role.Name(*thread));
  }
  return text;
}

std::string DescribeOverhead(const Profile& profile) {
  const analysis::Overhead& overhead = profile.overhead;
  const std::optional<double> estimate = overhead.Estimate();
  const std::optional<double> target = profile.Leader().target;
  std::string text = absl::StrCat("Estimated overhead ", estimate ? FormatPercent(*estimate) : "unknown",
                                  overhead.is_of_wall_time() ? " of the wall time" : "", " (target ",
                                  target ? FormatPercent(*target) : "off", ")");
  if (overhead.started_slowly())
    absl::StrAppend(&text, ", and ", FormatDuration(overhead.startup_ns), " to start");
  if (const std::optional<double> counting = overhead.CountingBeyond(target)) {
    absl::StrAppend(&text, ". Counting calls alone took ", FormatPercent(*counting),
                    ", since counts stay exact at any target; `flip cc --profile` drops the dearest");
  }
  return text;
}

// Nothing for a measured time.
const char* BasisNote(const Profile& profile, Role role) {
  const Basis basis = analysis::BasisOfTimeIn(profile, role);
  if (basis == Basis::kMeasured) return "";
  return basis == Basis::kMixed ? " (partly sampled)" : " (sampled)";
}

std::string WithShare(uint64_t ns, const Profile& profile) {
  const double share = static_cast<double>(ns) / static_cast<double>(profile.total_ns());
  return absl::StrCat(FormatDuration(ns), " (", FormatPercent(share), ")");
}

void WriteBalance(const TextPage& page) {
  const Profile& profile = page.profile;
  const std::vector<analysis::RankFigures> ranks = analysis::FiguresByRank(profile);
  if (const std::optional<double> share = analysis::MpiShare(ranks)) {
    page.Paragraph(absl::StrCat("MPI took ", FormatPercent(*share), " of the wall time",
                                BasisNote(profile, Role::kMpi)));
  }
  if (ranks.size() < 2) return;
  if (const std::string note = DescribeMismatch(profile); !note.empty()) page.Paragraph(note);
  if (analysis::ClearlySlowest(profile, ranks) != nullptr) {
    const analysis::RankFigures& slowest = analysis::Slowest(ranks);
    analysis::Spread busy;
    for (const analysis::RankFigures& rank : ranks) analysis::AddSaturating(busy.sum, rank.busy_ns());
    page.Paragraph(absl::StrCat("The slowest is rank ", slowest.rank->number, ", with ",
                                FormatDuration(slowest.busy_ns()),
                                slowest.mpi_ns ? " outside MPI" : " of wall time", " against a mean of ",
                                FormatDuration(analysis::Mean(busy, profile.job))));
  }
  if (const auto worst = analysis::WorstImbalance(profile)) {
    const analysis::Function& function = profile.functions[*worst];
    const analysis::Spread& self = profile.job.spreads[*worst].self_ns;
    page.Paragraph(absl::StrCat("Worst imbalance: ", ShortName::Of(function).Fit(kNameWidth), ", ",
                                ImbalanceCell(self, profile.job), " on rank ", self.max_rank,
                                function.figures.self_time == Basis::kMeasured ? "" : " (from samples)"));
  }
}

}  // namespace

void WriteHeading(const TextPage& page) {
  const Profile& profile = page.profile;
  page.out << Abbreviate(Printable("Profile of " + CommandOf(profile)), page.layout.columns) << '\n';
  if (profile.scope != analysis::Scope{}) page.Paragraph(DescribeScope(profile));
  page.Paragraph(DescribeSize(profile));
  if (const std::string states = DescribeStates(profile); !states.empty()) page.Paragraph(states);
  page.Paragraph(DescribeOverhead(profile));
  if (!profile.complete()) page.Paragraph(DescribeIncomplete(profile));
  if (const std::string note = DescribeUnrecorded(profile); !note.empty()) page.Paragraph(note);
  WriteBalance(page);
  if (const uint64_t waiting_ns = profile.TimeIn(Role::kWaiting); waiting_ns > 0) {
    page.Paragraph(absl::StrCat(WithShare(waiting_ns, profile),
                                " was spent waiting at OpenMP barriers or for work",
                                BasisNote(profile, Role::kWaiting)));
  }
  const uint64_t suspended_ns = profile.all_time.blocked_on(format::Cause::kSuspended);
  if (suspended_ns > 0)
    page.Paragraph(WithShare(suspended_ns, profile) + " was spent suspended, which is no function's time");
  // Less than this is the loader and libc starting up, in every run.
  if (profile.unattributed_ns() - suspended_ns > profile.total_ns() / 1000) {
    page.Paragraph(WithShare(profile.unattributed_ns() - suspended_ns, profile) +
                   " was spent waiting or outside any function");
  }
}

}  // namespace flip::report
