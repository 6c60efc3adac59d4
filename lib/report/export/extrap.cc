#include "report/export/extrap.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "report/export/call_tree.h"
#include "report/export/exported_metrics.h"
#include "report/export/labels.h"
#include "report/json/writer.h"

namespace flip::report {

using analysis::Calls;

ExtrapSeries::ExtrapSeries(std::vector<std::string> parameters) : parameters_(std::move(parameters)) {}

void ExtrapSeries::Add(const analysis::Profile& profile, const std::vector<double>& point) {
  const size_t run = runs_++;
  runs_at_[point].push_back(run);
  const auto ranks = static_cast<double>(std::max<size_t>(profile.job.ranks.size(), 1));

  std::vector<std::string> names;
  names.reserve(profile.functions.size());
  for (const analysis::Function& function : profile.functions) {
    // The arrow parts frames, and has no escape.
    names.push_back(ReplaceAll(function.name, "->", "-\\x3e"));
    if (!function.ran && !function.tier) continue;
    Visits& visits = visits_[names.back()];
    visits.counted = visits.counted && function.figures.calls.kind == Calls::Kind::kExact;
    if (function.ran) visits.all[run] += static_cast<double>(function.figures.calls.count) / ranks;
  }

  const CallTree tree(profile);
  std::vector<std::string> paths(tree.nodes().size(), kUnattributed);
  for (analysis::NodeIndex i = 0; i < paths.size(); ++i) {
    const CallTree::Node& node = tree[i];
    const std::string& name = names[node.function];
    if (i != analysis::kRootNode) {
      paths[i] = node.parent == analysis::kRootNode ? name : absl::StrCat(paths[node.parent], "->", name);
    }
    // The nodes beyond the profile's own hold only calls.
    if (i < profile.nodes.size())
      seconds_[paths[i]][run] += static_cast<double>(node.figures.self_ns) / 1e9 / ranks;
    if (node.function < analysis::kFirstRealFunction) continue;
    Visits& visits = visits_[name];
    const Calls calls = node.figures.calls;
    visits.paths_known = visits.paths_known && i < profile.nodes.size() &&
                         (calls.kind == Calls::Kind::kExact || calls.kind == Calls::Kind::kAtMost);
    visits.by_path[paths[i]][run] += static_cast<double>(calls.count) / ranks;
  }
  for (const ExportedMetric& exported : ExportedMetrics(profile)) {
    runs_that_count_[exported.metric.name].insert(run);
    for (size_t i = 0; i < exported.self.size(); ++i)
      counts_[exported.metric.name][paths[i]][run] += static_cast<double>(exported.self[i]) / ranks;
  }
}

// Extra-P wants each path at every point.
void ExtrapSeries::WriteLines(const std::string& path, const char* metric, const ByRun& values,
                              std::ostream& out) const {
  JsonWriter json(out);
  for (const auto& [point, runs] : runs_at_) {
    json.BeginObject().Key("params").BeginObject();
    for (size_t i = 0; i < point.size(); ++i) json.Add(parameters_[i], point[i]);
    const auto value = [&](size_t run) { return values.contains(run) ? values.at(run) : 0; };
    json.End().Add({{"callpath", path}, {"metric", metric}, {"value", JsonList(runs, value)}}).End();
  }
}

void ExtrapSeries::Write(std::ostream& out) const {
  for (const auto& [path, seconds] : seconds_) WriteLines(path, "time", seconds, out);
  for (const auto& [metric, by_path] : counts_) {
    if (runs_that_count_.at(metric).size() < runs_) continue;
    for (const auto& [path, counts] : by_path) WriteLines(path, metric.c_str(), counts, out);
  }
  for (const auto& [name, visits] : visits_) {
    if (!visits.counted || visits.all.empty()) continue;
    if (visits.paths_known) {
      for (const auto& [path, calls] : visits.by_path) WriteLines(path, "visits", calls, out);
    } else {
      WriteLines("(unknown callers)->" + name, "visits", visits.all, out);
    }
  }
}

}  // namespace flip::report
