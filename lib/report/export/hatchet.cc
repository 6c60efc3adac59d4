// Caliper's json-split, which Hatchet and Thicket read with from_caliper(): a row for each call path and
// rank.

#include <algorithm>
#include <map>
#include <ostream>
#include <utility>

#include "report/export/exports.h"
#include "report/export/labels.h"
#include "report/export/threads.h"
#include "report/fields.h"
#include "report/incomplete.h"
#include "report/json/json_text.h"

namespace flip::report {
namespace {

using analysis::AddSaturating;
using analysis::Calls;

// With this name, Hatchet takes the nodes for functions and not for regions.
constexpr const char* kPathColumn = "source.function#callpath.address";

void WriteNodes(const ExportedRun& run, std::ostream& out) {
  const std::vector<std::string> names = DistinctNames(run.profile);
  for (analysis::NodeIndex i = 0; i < run.tree.nodes().size(); ++i) {
    out << (i == analysis::kRootNode ? "\n  " : ",\n  ") << R"({"label": )"
        << JsonString(names[run.tree[i].function]) << R"(, "column": ")" << kPathColumn << '"';
    if (i != analysis::kRootNode) out << R"(, "parent": )" << run.tree[i].parent;
    out << '}';
  }
}

class RowWriter {
 public:
  RowWriter(const CallTree& tree, std::ostream& out) : tree_(tree), out_(out) {}

  void Add(const ThreadCosts& thread) {
    if (thread.process != process_) Flush();
    process_ = thread.process;
    for (const NodeCost& cost : thread.costs) {
      NodeCost& sum = sums_[cost.node];
      for (const auto field :
           {&NodeCost::calls, &NodeCost::samples, &NodeCost::self_ns, &NodeCost::total_ns}) {
        AddSaturating(sum.*field, cost.*field);
      }
    }
  }

  void Flush() {
    for (const auto& [node, sum] : std::exchange(sums_, {})) {
      const analysis::Figures& figures = tree_[node].figures;
      const bool unknown = figures.calls.kind == Calls::Kind::kUnknown ||
                           (figures.calls.kind != Calls::Kind::kExact && sum.calls == 0);
      out_ << std::exchange(separator_, ",\n  [") << node << ", " << process_ << ", " << Seconds(sum.self_ns)
           << ", " << Seconds(sum.total_ns) << ", " << (unknown ? "null" : std::to_string(sum.calls)) << ", "
           << sum.samples << ", " << (figures.calls.kind == Calls::Kind::kExact ? 1 : 0) << ", "
           << (figures.self_time == analysis::Basis::kMeasured ? 1 : 0) << ']';
    }
  }

 private:
  const CallTree& tree_;
  std::ostream& out_;
  const char* separator_ = "\n  [";
  uint64_t process_ = 0;
  std::map<analysis::NodeIndex, NodeCost> sums_;
};

}  // namespace

void WriteHatchet(const ExportedRun& run, std::ostream& out) {
  const analysis::Profile& profile = run.profile;
  out << R"({"profiler": "FLIP", "command": )" << JsonString(CommandOf(profile)) << R"(, "wall_s": )"
      << Seconds(profile.wall_ns) << R"(, "ranks": )" << std::max<size_t>(profile.job.ranks.size(), 1)
      << R"(, "threads": )" << profile.threads << R"(, "incomplete": )"
      << (profile.complete() ? "null" : JsonString(DescribeIncomplete(profile)));
  const std::vector<std::string> columns = {kPathColumn, "mpi.rank", "time",        "time (inc)",
                                            "calls",     "samples",  "calls_exact", "time_measured"};
  out << ",\n \"columns\": " << JsonStrings(columns) << ",\n \"column_metadata\": [{\"is_value\": false}";
  for (size_t i = 1; i < columns.size(); ++i) out << R"(, {"is_value": true})";
  out << "],\n \"nodes\": [";
  WriteNodes(run, out);
  out << "],\n \"data\": [";
  RowWriter rows(run.tree, out);
  ForEachThread(run, [&](const ThreadCosts& thread) { rows.Add(thread); });
  rows.Flush();
  out << "]}\n";
}

}  // namespace flip::report
