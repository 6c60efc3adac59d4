#include <absl/strings/str_cat.h>

#include "report/diff/diff_report.h"
#include "report/html/flame_page.h"

namespace flip::report {
namespace {

using analysis::Verdict;

// Exact counts vouch for a change of time that would be too small to tell on its own.
bool IsNoise(const analysis::PathChange& path) {
  const analysis::TimeChange& time = path.total;
  const Verdict direction = time.after_ns > time.expected_ns ? Verdict::kMore : Verdict::kLess;
  return time.verdict != direction && path.calls != direction;
}

}  // namespace

void WriteDiffPage(const DiffedRuns& runs, std::ostream& out) {
  FlameGraph graph;
  graph.title = absl::StrCat("From ", runs.before, " to ", runs.after);
  graph.caption = absl::StrCat("Widths are of the second run. ", DescribeMachine(runs.diff));
  for (const std::string& note : runs.diff.notes) absl::StrAppend(&graph.caption, " ", note);
  if (runs.fail_above) absl::StrAppend(&graph.caption, " ", DescribeGate(runs));
  graph.nodes.reserve(runs.diff.paths.size());
  for (const analysis::PathChange& path : runs.diff.paths) {
    graph.nodes.push_back(
        {.name = path.name,
         .parent = path.parent,
         .width = path.total.after_ns,
         .basis = path.total.basis,
         .change = FlameChange{path.total.expected_ns, path.total.after_ns, IsNoise(path)}});
  }
  WriteFlamePage(graph, out);
}

}  // namespace flip::report
