#include "report/json/json.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "report/fields.h"
#include "report/incomplete.h"
#include "report/job_fields.h"
#include "report/json/json_history.h"
#include "report/json/json_job.h"
#include "report/json/json_text.h"
#include "report/prefetch.h"

namespace flip::report {
namespace {

using analysis::Calls;
using analysis::Figures;
using analysis::Function;
using analysis::FunctionId;
using analysis::Profile;

std::string StringOrNull(const std::string& text) { return text.empty() ? "null" : JsonString(text); }

class JsonWriter {
 public:
  JsonWriter(const Profile& profile, analysis::Sources& sources, std::ostream& out)
      : profile_(profile), sources_(sources), out_(out), openings_(profile.functions.size()) {}

  void Write(const View& view) {
    AddSummary();
    AddOverhead();
    Flush();
    WriteRanksJson(profile_, out_);
    if (view.mpi) WriteMpiJson(profile_, view, out_);
    AddList("warnings", profile_.warnings, [&](const analysis::Warning& warning) {
      Add(R"({"message": )", JsonString(warning.message), R"(, "occurrences": )", warning.occurrences, "}");
    });
    AddStacks();
    AddList("functions", FlatRows(profile_, view), [&](FunctionId id) { AddFunction(id); });
    if (view.tree) AddTree(TreeRows(profile_, view));
    if (view.callers_of) AddEdges("callers", CallerRows(profile_, view));
    if (view.callees_of) AddEdges("callees", CalleeRows(profile_, view));
    Add(",\n \"not_recorded\": ", UnrecordedJson(profile_));
    AddList("history", profile_.histories,
            [&](const analysis::History& history) { Add(HistoryJson(history)); });
    Add(",\n \"notes\": ", JsonStrings(sources_.Notes()), "}\n");
    out_ << text_;
  }

  void WriteNodes() {
    std::vector<std::string> rows(profile_.functions.size(), "null");
    size_t row = 0;
    for (const FunctionId id : FlatRows(profile_, {})) rows[id] = absl::StrCat(row++);
    const char* separator = "\n";
    Add("[");
    for (const analysis::Node& node : std::span(profile_.nodes).subspan(1)) {
      Add(std::exchange(separator, ",\n"));
      OpenRow(node.function, node.figures);
      Add(R"(, "recursive": )", JsonBoolean(node.recursive), R"(, "depth": )", node.depth - 1);
      Add(R"(, "parent": )", node.parent == analysis::kRootNode ? "null" : absl::StrCat(node.parent - 1));
      Add(R"(, "function": )", rows[node.function], "}");
      FlushIfFull();
    }
    Add("]\n");
    Flush();
  }

 private:
  template <typename... Pieces>
  void Add(const Pieces&... pieces) {
    absl::StrAppend(&text_, pieces...);
  }

  void Flush() {
    out_ << text_;
    text_.clear();
  }

  void FlushIfFull() {
    if (text_.size() >= 1 << 16) Flush();
  }

  template <typename Items, typename AddItem>
  void AddList(const char* key, const Items& items, AddItem add_item) {
    Add(",\n \"", key, "\": [");
    const char* separator = "\n  ";
    for (const auto& item : items) {
      Add(separator);
      add_item(item);
      FlushIfFull();
      separator = ",\n  ";
    }
    Add("]");
  }

  void AddSummary() {
    const analysis::Process& first = profile_.Leader();
    const analysis::Process* unfinished = profile_.Unfinished();
    Add(R"({"wall_s": )", Seconds(profile_.wall_ns), R"(, "ranks": )",
        std::max<size_t>(profile_.job.ranks.size(), 1));
    Add(R"(, "processes": )", profile_.processes.size(), R"(, "threads": )", profile_.threads);
    Add(R"(, "complete": )", JsonBoolean(profile_.complete()));
    Add(R"(, "ending": )", JsonString(unfinished != nullptr ? EndingName(*unfinished)
                                      : profile_.complete() ? "exit"
                                                            : "unknown"));
    Add(",\n \"incomplete\": ", StringOrNull(DescribeIncomplete(profile_)));
    Add(",\n \"command\": ", JsonStrings(first.command), R"(, "engine": )", JsonString(first.engine));
    Add(R"(, "clock": )", JsonString(first.clock));
    Add(",\n \"total_s\": ", Seconds(profile_.total_ns()));
    Add(R"(, "unattributed_s": )", Seconds(profile_.unattributed_ns()));
    const bool saw_waiting = std::ranges::any_of(profile_.functions, [](const Function& function) {
      return function.ran && function.role == format::Role::kWaiting;
    });
    Add(R"(, "waiting_s": )", saw_waiting ? Seconds(profile_.TimeIn(format::Role::kWaiting)) : "null");
    Add(R"(, "samples": )", profile_.samples, R"(, "lost_events": )", profile_.lost_events);
  }

  void AddOverhead() {
    const analysis::Overhead& overhead = profile_.overhead;
    Add(",\n \"overhead\": {\"target\": ", JsonNumberOrNull(profile_.Leader().target));
    Add(R"(, "estimated": )", JsonNumberOrNull(overhead.Estimate()));
    Add(R"(, "program_cpu_s": )", Seconds(overhead.program_ns));
    Add(",\n  \"startup_s\": ", Seconds(overhead.startup_ns), R"(, "writing_s": )",
        Seconds(overhead.writing_ns));
    Add(R"(, "calls_s": )", Seconds(overhead.calls_ns), R"(, "control_s": )", Seconds(overhead.control_ns));
    Add(R"(, "sampling_s": )", Seconds(overhead.sampling_ns), "}");
  }

  void AddStacks() {
    std::vector<std::pair<const analysis::Process*, const analysis::Stack*>> stacks;
    for (const analysis::Process& process : profile_.processes) {
      for (const analysis::Stack& stack : process.stacks) stacks.emplace_back(&process, &stack);
    }
    AddList("stacks", stacks, [&](const auto& entry) {
      const auto& [process, stack] = entry;
      std::vector<std::string> names;
      names.reserve(stack->frames.size());
      for (const FunctionId frame : stack->frames) names.push_back(profile_.functions[frame].name);
      Add(R"({"rank": )", process->rank ? absl::StrCat(*process->rank) : "null");
      Add(R"(, "pid": )", process->pid, R"(, "tid": )", stack->tid, R"(, "frames": )", JsonStrings(names),
          "}");
    });
  }

  // Leaves the object open. A name is escaped once, however many nodes bear it.
  void OpenRow(FunctionId id, const Figures& figures) {
    const Function& function = profile_.functions[id];
    if (openings_[id].empty()) {
      openings_[id] = absl::StrCat(
          R"({"name": )", JsonString(function.name), R"(, "symbol": )", StringOrNull(function.symbol),
          R"(, "role": )", StringOrNull(function.role ? RoleName(*function.role) : ""), R"(, "calls": )");
    }
    if (figures.calls.kind == Calls::Kind::kUnknown) {
      Add(openings_[id], "null");
    } else {
      Add(openings_[id], figures.calls.count);
    }
    Add(R"(, "calls_exact": )", JsonBoolean(figures.calls.kind == Calls::Kind::kExact), R"(, "self_s": )");
    AppendSeconds(text_, figures.self_ns);
    Add(R"(, "total_s": )");
    AppendSeconds(text_, figures.total_ns);
    Add(R"(, "time": ")", BasisName(figures.time), R"(", "self_time": ")", BasisName(figures.self_time),
        "\"");
  }

  void AddFunction(FunctionId id) {
    const Function& function = profile_.functions[id];
    OpenRow(id, function.figures);
    if (function.module && !function.is_region()) {
      Add(R"(, "module": )", JsonString(profile_.modules[*function.module].name));
      Add(R"(, "address": )", function.address);
    } else {
      Add(R"(, "module": null, "address": null)");
    }
    const SourceLocation location = sources_.Locate(function).value_or(SourceLocation{});
    Add(R"(, "file": )", StringOrNull(location.file));
    Add(R"(, "line": )", location.line == 0 ? "null" : absl::StrCat(location.line));
    Add(R"(, "tier": )", function.tier ? absl::StrCat("\"", TierName(*function.tier), "\"") : "null");
    Add(R"(, "tier_changes": )", function.tier_changes, R"(, "timed_calls": )", function.figures.timed_calls);
    Add(R"(, "samples": )", function.figures.samples, R"(, "aliases": )", JsonStrings(function.aliases));
    Add(R"(, "iterations": )",
        function.iterations ? "{" + JsonMembers(IterationFields(*function.iterations)) + "}" : "null");
    Add(R"(, "over_ranks": )", SpreadsJson(profile_, id), "}");
  }

  void AddTree(const std::vector<analysis::NodeIndex>& rows) {
    Add(",\n \"tree\": [");
    uint32_t open = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      PrefetchNodes(profile_, std::span(rows).subspan(i), openings_);
      const analysis::Node& node = profile_.nodes[rows[i]];
      const bool follows_sibling = open >= node.depth;
      for (; open >= node.depth; --open) Add("]}");
      Add(follows_sibling ? ",\n  " : "\n  ");
      OpenRow(node.function, node.figures);
      Add(R"(, "recursive": )", JsonBoolean(node.recursive), R"(, "children": [)");
      ++open;
      FlushIfFull();
    }
    for (; open > 0; --open) Add("]}");
    Add("]");
  }

  void AddEdges(const char* key, const std::vector<analysis::Edge>& edges) {
    AddList(key, edges, [&](const analysis::Edge& edge) {
      OpenRow(edge.neighbour, edge.figures);
      Add("}");
    });
  }

  const Profile& profile_;
  analysis::Sources& sources_;
  std::ostream& out_;
  std::vector<std::string> openings_;
  std::string text_;
};

}  // namespace

void WriteJson(const Profile& profile, const View& view, analysis::Sources& sources, std::ostream& out) {
  JsonWriter(profile, sources, out).Write(view);
}

void WriteNodesJson(const Profile& profile, analysis::Sources& sources, std::ostream& out) {
  JsonWriter(profile, sources, out).WriteNodes();
}

}  // namespace flip::report
