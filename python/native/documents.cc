#include "documents.h"

#include <sstream>
#include <utility>

#include "analysis/diff/diff.h"
#include "analysis/run/input_files.h"
#include "analysis/run/load.h"
#include "analysis/run/names/lookup.h"
#include "analysis/trace/waits.h"
#include "report/counters.h"
#include "report/diff/diff_report.h"
#include "report/files/output_file.h"
#include "report/filters/selection_summary.h"
#include "report/html/flame_page.h"
#include "report/json/json.h"
#include "report/trace/waits.h"

namespace flip::python {
namespace {

template <typename Write>
std::string Written(Write write) {
  std::ostringstream out;
  write(out);
  return std::move(out).str();
}

}  // namespace

Reader::Reader(std::string path, std::optional<uint32_t> rank, std::optional<uint32_t> thread)
    : path_(std::move(path)),
      profile_(analysis::LoadProfile(path_, {.rank = rank, .thread = thread})),
      sources_(profile_.modules) {
  analysis::NameFunctions(profile_, sources_);
}

std::string Reader::Report() const {
  report::View view;
  view.gpu = true;
  view.mpi = !profile_.job.ranks.empty() && !profile_.scope.thread;
  const std::lock_guard lock(sources_mutex_);
  return Written([&](std::ostream& out) { report::WriteJson(profile_, view, sources_, out); });
}

std::string Reader::Nodes() const {
  const std::lock_guard lock(sources_mutex_);
  return Written([&](std::ostream& out) { report::WriteNodesJson(profile_, sources_, out); });
}

std::string Reader::Edges(const std::string& name) const {
  report::View view;
  view.callers_of = view.callees_of = analysis::FindFunction(profile_, name);
  const std::lock_guard lock(sources_mutex_);
  return Written([&](std::ostream& out) { report::WriteJson(profile_, view, sources_, out); });
}

std::string Reader::Counters() const {
  report::View view;
  view.tree = true;
  return Written([&](std::ostream& out) { report::WriteCountersJson(profile_, view, out); });
}

std::string Reader::Waits() const {
  const analysis::Waits waits = analysis::FindWaits(path_, profile_);
  return Written([&](std::ostream& out) { report::WriteWaitsJson(profile_, waits, out); });
}

std::string Reader::FlamePage() const {
  return Written([&](std::ostream& out) { report::WriteFlamePage(profile_, out); });
}

Texts SelectionOf(const analysis::selection::Options& options) {
  const analysis::InputFiles inputs;
  const analysis::selection::Outcome outcome = analysis::selection::Select(options);
  const bool to_file = !report::IsStandardOutput(options.output);
  const report::SelectionSummary summary{outcome.plan, outcome.workloads, to_file ? options.output : ""};
  const auto write_filter = [&](std::ostream& out) { summary.WriteFilter(out); };
  if (to_file) report::WriteOutput(options.output, write_filter);
  return {Written(write_filter), Written([&](std::ostream& out) { summary.WriteJson(out); }),
          Written([&](std::ostream& out) { summary.WriteText(out); })};
}

Texts Diff(const Reader& before, const Reader& after, const analysis::DiffArguments& arguments) {
  constexpr size_t kColumns = 100;
  const analysis::DiffOptions options = analysis::DiffOptionsOf(arguments);
  const analysis::Diff diff = analysis::Compare(before.profile(), after.profile(), options);
  const report::DiffedRuns runs{diff, arguments.before, arguments.after, options.fail_above};
  return {
      Written([&](std::ostream& out) { report::WriteDiffJson(runs, out); }),
      Written([&](std::ostream& out) { report::WriteDiffText(runs, report::kUsualDiffRows, kColumns, out); }),
      Written([&](std::ostream& out) { report::WriteDiffPage(runs, out); })};
}

}  // namespace flip::python
