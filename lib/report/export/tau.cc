// TAU's profile.N.C.T: a text file for each thread, with a row for each function and for each call path.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <ostream>
#include <pugixml.hpp>
#include <system_error>

#include "base/error.h"
#include "report/export/exports.h"
#include "report/export/labels.h"
#include "report/export/threads.h"
#include "report/files/output_file.h"
#include "report/incomplete.h"

namespace flip::report {
namespace {

namespace fs = std::filesystem;
using analysis::AddSaturating;
using analysis::FunctionId;

struct TauRow {
  uint64_t calls = 0;
  uint64_t calls_made = 0;
  uint64_t self_us = 0;
  uint64_t total_us = 0;
};

// Readers take every such file for one run.
void RefuseToMix(const std::string& directory) {
  std::error_code ignored;  // Writing reports the same fault.
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    if (entry.path().filename().string().starts_with("profile.")) {
      throw Error(absl::StrCat("will not write into ", directory, ": it has ",
                               entry.path().filename().string(),
                               " already; remove the old files, or choose another directory"));
    }
  }
}

// In the order of the costs. Hatchet needs whole microseconds. Rounding the running sum keeps their total.
std::vector<TauRow> RowsOfPaths(const ExportedRun& run, const std::vector<NodeCost>& costs) {
  const CallTree& tree = run.tree;
  std::vector<TauRow> rows(costs.size());
  uint64_t carried_ns = 500;
  for (size_t i = rows.size(); i-- > 0;) {
    TauRow& row = rows[i];
    AddSaturating(carried_ns, costs[i].self_ns);
    row.calls = costs[i].calls;
    row.self_us = carried_ns / 1000;
    row.total_us += row.self_us;
    carried_ns %= 1000;
    if (i == 0) break;
    // pprof shows no row without calls. A function without sleds that was seen here was called at least once.
    if (!run.profile.functions[tree[costs[i].node].function].tier && row.self_us > 0) row.calls = 1;
    const auto parent = std::ranges::lower_bound(costs, tree[costs[i].node].parent, {}, &NodeCost::node);
    rows[parent - costs.begin()].total_us += row.total_us;
    AddSaturating(rows[parent - costs.begin()].calls_made, row.calls);
  }
  rows.front().calls = 1;  // As in TAU, the root stands for the thread.
  return rows;
}

// Groups are the only place for a remark on a row.
std::string Groups(const analysis::Function& function, const analysis::Figures& figures) {
  std::string groups = function.role == format::Role::kMpi ? "MPI"
                       : function.is_region()              ? "TAU_USER"
                                                           : "TAU_DEFAULT";
  constexpr std::array kCalls = {"|CALLS_UNKNOWN", "|CALLS_AT_LEAST", "|CALLS_AT_MOST", ""};
  constexpr std::array kTimes = {"", "|TIME_SAMPLED", "|TIME_MIXED", "|TIME_UNAVAILABLE"};
  return groups + kCalls.at(static_cast<size_t>(figures.calls.kind)) +
         kTimes.at(static_cast<size_t>(figures.self_time));
}

void WriteRow(const std::string& name, const TauRow& row, const std::string& groups, std::ostream& out) {
  out << '"' << name << "\" " << row.calls << ' ' << row.calls_made << ' ' << row.self_us << ' '
      << row.total_us << " 0 GROUP=\"" << groups << "\" \n";
}

void WriteMetadata(const analysis::Profile& profile, const ThreadCosts& thread, std::ostream& out) {
  pugi::xml_document document;
  pugi::xml_node metadata = document.append_child("metadata");
  const auto add = [&](const char* name, const std::string& value) {
    pugi::xml_node attribute = metadata.append_child("attribute");
    attribute.append_child("name").text() = name;
    // Hatchet takes the last " #" of the line for the end of the headings.
    attribute.append_child("value").text() = XmlText(value, {" #"}).c_str();
  };
  add("Metric Name", "TIME");
  add("Command Line", CommandOf(profile));
  add("Hostname", thread.host);
  add("pid", std::to_string(thread.pid));
  add("Profiler", "FLIP");
  add("Thread Name", thread.name);
  add("Note", "In the group CALLS_UNKNOWN, calls were not counted, and 1 stands for some");
  if (!profile.complete()) add("Incomplete", DescribeIncomplete(profile));
  document.save(out, "", pugi::format_raw | pugi::format_no_declaration);
}

void WriteThread(const ExportedRun& run, const std::vector<std::string>& names, const ThreadCosts& thread,
                 std::ostream& out) {
  const std::vector<TauRow> paths = RowsOfPaths(run, thread.costs);
  std::map<FunctionId, TauRow> functions;
  for (size_t i = 1; i < paths.size(); ++i) {
    const CallTree::Node& node = run.tree[thread.costs[i].node];
    TauRow& sum = functions[node.function];
    AddSaturating(sum.calls, paths[i].calls);
    AddSaturating(sum.calls_made, paths[i].calls_made);
    sum.self_us += paths[i].self_us;
    if (node.outermost) sum.total_us += paths[i].total_us;
  }
  out << functions.size() + paths.size() << " templated_functions_MULTI_TIME\n"
      << "# Name Calls Subrs Excl Incl ProfileCalls # ";
  WriteMetadata(run.profile, thread, out);
  out << '\n';
  const std::string root = ".TAU application";
  WriteRow(root, paths.front(), "TAU_DEFAULT", out);
  for (auto& [id, row] : functions) {
    const analysis::Function& function = run.profile.functions[id];
    analysis::Figures figures = function.figures;
    // Its one call began before a reset or a fork.
    if (row.calls == 0 && row.self_us > 0) {
      row.calls = 1;
      figures.calls = {};
    }
    WriteRow(names[id], row, Groups(function, figures), out);
  }
  for (size_t i = 1; i < paths.size(); ++i) {
    const CallTree::Node& node = run.tree[thread.costs[i].node];
    std::string path = root;
    for (const FunctionId id : run.tree.PathTo(thread.costs[i].node))
      absl::StrAppend(&path, " => ", names[id]);
    WriteRow(path, paths[i], "TAU_CALLPATH|" + Groups(run.profile.functions[node.function], node.figures),
             out);
  }
  out << "0 aggregates\n";
}

}  // namespace

void WriteTau(const ExportedRun& run, const std::string& directory) {
  RefuseToMix(directory);
  std::vector<std::string> names = DistinctNames(run.profile);
  // The format has no escapes, and "[{" opens a source position.
  for (std::string& name : names) name = PlainText(name, {"\"", "=>", "[{"});
  WriteDirectory(directory, [&](const std::string& draft) {
    ForEachThread(run, [&](const ThreadCosts& thread) {
      const std::string file = absl::StrCat("/profile.", thread.process, ".0.", thread.thread);
      WriteMember(draft + file, directory + file,
                  [&](std::ostream& out) { WriteThread(run, names, thread, out); });
    });
  });
}

}  // namespace flip::report
