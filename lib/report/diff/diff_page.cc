#include <absl/strings/str_cat.h>

#include <string_view>
#include <unordered_map>

#include "base/text.h"
#include "report/diff/diff_report.h"
#include "report/html/flame_page.h"
#include "report/html/profile_data.h"
#include "report/text/table.h"

namespace flip::report {
namespace {

using analysis::Verdict;

// Exact counts vouch for a change of time that would be too small to tell on its own.
bool IsNoise(const analysis::PathChange& path) {
  const analysis::TimeChange& time = path.total;
  const Verdict direction = time.after_ns > time.expected_ns ? Verdict::kMore : Verdict::kLess;
  return time.verdict != direction && path.calls != direction;
}

// A frame turns red if it grew from `before` to `after`, and blue if it shrank. Noise stays grey.
void WriteTree(const analysis::Diff& diff, JsonWriter& json) {
  std::vector<std::string> names;
  std::unordered_map<std::string_view, size_t> name_indices;
  html::Columns table;
  for (const analysis::PathChange& path : diff.paths) {
    const auto [name, is_new] = name_indices.try_emplace(path.name, names.size());
    if (is_new) names.push_back(Printable(path.name));
    table.Add({{"name", name->second},
               {"parent", path.parent},
               {"width", path.total.after_ns},
               {"basis", path.total.basis},
               {"before", path.total.expected_ns},
               {"after", path.total.after_ns},
               {"noise", int{IsNoise(path)}}});
  }
  const auto label = [](const std::string& name) { return ShortName(name).Fit(html::kLabelWidth); };
  table.AddTo(json.BeginObject().Add({{"names", names}, {"labels", JsonList(names, label)}})).End();
}

}  // namespace

void WriteDiffPage(const DiffedRuns& runs, std::ostream& out) {
  std::string caption = absl::StrCat("Widths are of the second run. ", DescribeMachine(runs.diff));
  for (const std::string& note : runs.diff.notes) absl::StrAppend(&caption, " ", note);
  if (runs.fail_above) absl::StrAppend(&caption, " ", DescribeGate(runs));
  const auto tree = [&](JsonWriter& json) { WriteTree(runs.diff, json); };
  WriteFlamePage(absl::StrCat("From ", runs.before, " to ", runs.after), caption, tree, out);
}

}  // namespace flip::report
