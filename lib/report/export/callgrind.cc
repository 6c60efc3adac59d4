// Valgrind's format for KCachegrind and callgrind_annotate: functions, and the edges between them.

#include <map>
#include <ostream>

#include "report/export/exports.h"
#include "report/export/labels.h"
#include "report/incomplete.h"

namespace flip::report {
namespace {

using analysis::AddSaturating;
using analysis::FunctionId;

struct Edge {
  uint64_t calls = 0;
  uint64_t total_ns = 0;
  uint64_t samples = 0;
};
using Callees = std::map<FunctionId, Edge>;

// Readers add up the edges into a function, so a recursive call brings no time.
std::vector<Callees> SumEdges(const ExportedRun& run) {
  std::vector<Callees> callees(run.profile.functions.size());
  std::vector<uint64_t> samples(run.tree.nodes().size());
  for (size_t i = samples.size(); i-- > 1;) {
    const CallTree::Node& node = run.tree.nodes()[i];
    AddSaturating(samples[i], node.figures.samples);
    AddSaturating(samples[node.parent], samples[i]);
    Edge& edge = callees[run.tree[node.parent].function][node.function];
    AddSaturating(edge.calls, node.figures.calls.count);
    if (!node.outermost) continue;
    edge.total_ns += node.figures.total_ns;
    AddSaturating(edge.samples, samples[i]);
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
  FunctionWriter(const ExportedRun& run, std::ostream& out)
      : profile_(run.profile), out_(out), names_(DistinctNames(run.profile)) {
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
    out_ << line << ' ' << figures.self_ns << ' ' << figures.samples;
    if (figures.calls.kind != analysis::Calls::Kind::kUnknown) out_ << ' ' << figures.calls.count;
    out_ << '\n';
    for (const auto& [callee, edge] : callees) {
      WriteName("c", callee);
      out_ << "calls=" << edge.calls << ' ' << sources_[callee].line << '\n'
           << line << ' ' << edge.total_ns << ' ' << edge.samples << '\n';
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
  out << "positions: line\nevent: ns : Time in nanoseconds\nevents: ns Samples Calls\nsummary: "
      << profile.total_ns() << ' ' << profile.samples << ' ' << calls << '\n';

  std::vector<Callees> callees = SumEdges(run);
  GiveEachEdgeOneCall(callees);
  FunctionWriter writer(run, out);
  for (FunctionId id = 0; id < callees.size(); ++id) {
    if (id == analysis::kRootFunction || profile.functions[id].ran || !callees[id].empty())
      writer.Write(id, callees[id]);
  }
}

}  // namespace flip::report
