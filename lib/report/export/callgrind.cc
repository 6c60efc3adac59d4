// Valgrind's format for KCachegrind and callgrind_annotate: functions, and the edges between them.

#include <algorithm>
#include <map>
#include <numeric>
#include <ostream>

#include "base/lists.h"
#include "report/export/exported_metrics.h"
#include "report/export/exports.h"
#include "report/export/labels.h"
#include "report/incomplete.h"

namespace flip::report {
namespace {

using analysis::AddSaturating;
using analysis::FunctionId;

using Counts = std::vector<uint64_t>;  // By exported metric. Missing ones are 0.

void AddCounts(const Counts& terms, Counts& sums) {
  sums.resize(std::max(sums.size(), terms.size()));
  for (size_t i = 0; i < terms.size(); ++i) AddSaturating(sums[i], terms[i]);
}

Counts CountsAt(const std::vector<ExportedMetric>& metrics, analysis::NodeIndex node) {
  return Transformed(metrics, [&](const ExportedMetric& metric) { return metric.SelfAt(node); });
}

// They stand before the calls, since only the last costs of a line may be left out.
std::string CostsText(Counts counts, size_t metrics) {
  counts.resize(metrics);
  std::string text;
  for (const uint64_t count : counts) text += " " + std::to_string(count);
  return text;
}

struct Edge {
  uint64_t calls = 0;
  uint64_t total_ns = 0;
  uint64_t samples = 0;
  Counts counts;
};
using Callees = std::map<FunctionId, Edge>;

// Readers add up the edges into a function, so a recursive call brings no time.
std::vector<Callees> SumEdges(const ExportedRun& run, const std::vector<ExportedMetric>& metrics) {
  std::vector<Callees> callees(run.profile.functions.size());
  std::vector<uint64_t> samples(run.tree.nodes().size());
  std::vector<Counts> counts(samples.size());
  for (size_t i = samples.size(); i-- > 1;) {
    const CallTree::Node& node = run.tree.nodes()[i];
    AddSaturating(samples[i], node.figures.samples);
    AddSaturating(samples[node.parent], samples[i]);
    AddCounts(CountsAt(metrics, i), counts[i]);
    AddCounts(counts[i], counts[node.parent]);
    Edge& edge = callees[run.tree[node.parent].function][node.function];
    AddSaturating(edge.calls, node.figures.calls.count);
    if (!node.outermost) continue;
    edge.total_ns += node.figures.total_ns;
    AddSaturating(edge.samples, samples[i]);
    AddCounts(counts[i], edge.counts);
  }
  return callees;
}

// Readers take the cost of an edge without calls for the caller's own. One that was seen had at least one
// call, which is then no longer among those from unknown callers.
void GiveEachEdgeOneCall(std::vector<Callees>& callees) {
  Callees& unknown = callees[analysis::kUnknownCallers];
  for (Callees& edges : callees) {
    for (auto& [callee, edge] : edges) {
      if (edge.calls > 0) continue;
      edge.calls = 1;
      const auto rest = unknown.find(callee);
      if (rest != unknown.end() && rest->second.calls > 1) --rest->second.calls;
    }
  }
}

// Each name is written once, and is then known by its number. So one that looks like a number stays a name.
class Abbreviations {
 public:
  std::string operator()(const std::string& name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, numbers_.size() + 1);
    return "(" + std::to_string(entry->second) + (is_new ? ") " + PlainText(name) : ")");
  }

 private:
  absl::flat_hash_map<std::string, size_t> numbers_;
};

class FunctionWriter {
 public:
  FunctionWriter(const ExportedRun& run, const std::vector<ExportedMetric>& metrics, std::ostream& out)
      : profile_(run.profile),
        out_(out),
        names_(DistinctNames(run.profile)),
        metrics_(metrics.size()),
        counts_(names_.size()) {
    for (analysis::NodeIndex node = 0; node < profile_.nodes.size(); ++node)
      AddCounts(CountsAt(metrics, node), counts_[profile_.nodes[node].function]);
    sources_.reserve(names_.size());
    for (const analysis::Function& function : profile_.functions) {
      const auto source = function.ran ? run.sources.Locate(function) : std::nullopt;
      sources_.push_back(source.value_or(SourceLocation{.file = "???"}));
    }
  }

  void Write(FunctionId id, const Callees& callees) {
    const analysis::Figures& figures = id == analysis::kRootFunction
                                           ? profile_.nodes[analysis::kRootNode].figures
                                           : profile_.functions[id].figures;
    const uint32_t line = sources_[id].line;
    out_ << '\n';
    WriteName("", id);
    out_ << line << ' ' << figures.self_ns << ' ' << figures.samples << CostsText(counts_[id], metrics_);
    if (figures.calls.kind != analysis::Calls::Kind::kUnknown) out_ << ' ' << figures.calls.count;
    out_ << '\n';
    for (const auto& [callee, edge] : callees) {
      WriteName("c", callee);
      out_ << "calls=" << edge.calls << ' ' << sources_[callee].line << '\n'
           << line << ' ' << edge.total_ns << ' ' << edge.samples << CostsText(edge.counts, metrics_) << '\n';
    }
  }

 private:
  void WriteName(const char* prefix, FunctionId id) {
    const std::optional<uint32_t> module = profile_.functions[id].module;
    out_ << prefix << "ob=" << modules_(module ? PathOf(profile_.modules[*module]) : "???") << '\n';
    out_ << prefix << "fl=" << files_(sources_[id].file) << '\n';
    out_ << prefix << "fn=" << functions_(names_[id]) << '\n';
  }

  const analysis::Profile& profile_;
  std::ostream& out_;
  std::vector<std::string> names_;
  size_t metrics_;
  std::vector<Counts> counts_;  // By function.
  std::vector<SourceLocation> sources_;
  Abbreviations modules_;
  Abbreviations files_;
  Abbreviations functions_;
};

}  // namespace

void WriteCallgrind(const ExportedRun& run, std::ostream& out) {
  const analysis::Profile& profile = run.profile;
  uint64_t calls = 0;
  for (const analysis::Function& function : profile.functions)
    AddSaturating(calls, function.figures.calls.count);
  out << "# callgrind format\nversion: 1\ncreator: FLIP\npid: " << profile.Leader().pid
      << "\ncmd: " << PlainText(CommandOf(profile))
      << "\ndesc: Time: nanoseconds summed over threads, measured for timed calls and sampled for the others"
         "\ndesc: Calls: not known, and left out, for functions without sleds"
         "\ndesc: Edges: counts are lower bounds where a callee has unknown callers or no Calls, and may be "
         "upper "
         "bounds where it has one caller\n";
  if (!profile.complete()) out << "desc: Incomplete: " << PlainText(DescribeIncomplete(profile)) << '\n';
  const std::vector<ExportedMetric> metrics = ExportedMetrics(profile);
  std::string events;
  Counts totals;
  for (const ExportedMetric& exported : metrics) {
    // A short name may have only letters and digits.
    const std::string event = "M" + std::to_string(totals.size() + 1);
    const std::string name = PlainText(exported.metric.name);
    out << "desc: " << event << ": " << name << ". " << PlainText(DescribeMetric(profile, exported.metric))
        << "\nevent: " << event << " : " << name << '\n';
    events += " " + event;
    totals.push_back(std::reduce(exported.self.begin(), exported.self.end()));
  }
  out << "positions: line\nevent: ns : Time in nanoseconds\nevents: ns Samples" << events
      << " Calls\nsummary: " << profile.total_ns() << ' ' << profile.samples
      << CostsText(totals, totals.size()) << ' ' << calls << '\n';

  std::vector<Callees> callees = SumEdges(run, metrics);
  GiveEachEdgeOneCall(callees);
  FunctionWriter writer(run, metrics, out);
  for (FunctionId id = 0; id < callees.size(); ++id) {
    if (id == analysis::kRootFunction || profile.functions[id].ran || !callees[id].empty())
      writer.Write(id, callees[id]);
  }
}

}  // namespace flip::report
