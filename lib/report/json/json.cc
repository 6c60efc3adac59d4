#include "report/json/json.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "report/commands.h"
#include "report/fields.h"
#include "report/incomplete.h"
#include "report/json/cells.h"
#include "report/json/devices.h"
#include "report/json/job.h"
#include "report/lines.h"
#include "report/prefetch.h"

namespace flip::report {
namespace {

using analysis::FigureColumn;
using analysis::Function;
using analysis::FunctionId;
using analysis::Profile;

class JsonReport {
 public:
  JsonReport(const Profile& profile, analysis::Sources& sources, std::ostream& out)
      : profile_(profile), sources_(sources), json_(out), openings_(profile.functions.size()) {}

  void Write(const View& view) {
    json_.BeginObject();
    AddSummary();
    AddOverhead();
    AddRanksJson(profile_, json_);
    if (view.mpi) AddMpiJson(profile_, view, json_);
    if (!profile_.device_use.devices.empty()) WriteDevicesJson(profile_, view, Section("gpu"));
    Section("warnings").Lines(profile_.warnings, [&](const analysis::Warning& warning) {
      json_.Object({{"message", warning.message}, {"occurrences", warning.occurrences}});
    });
    AddStacks();
    Section("functions").Lines(FlatRows(profile_, view), [&](FunctionId id) { WriteFunction(id); });
    if (view.lines != nullptr) AddLines(*view.lines, view);
    if (view.tree) AddTree(TreeRows(profile_, view));
    const auto write_edge = [&](const analysis::Edge& edge) { BeginRow(edge.neighbour, edge.figures).End(); };
    if (view.callers_of) Section("callers").Lines(CallerRows(profile_, view), write_edge);
    if (view.callees_of) Section("callees").Lines(CalleeRows(profile_, view), write_edge);
    if (!profile_.tables.empty()) WriteTablesJson(profile_, view, Section("tables"));
    AddUnrecorded();
    Section("history").Lines(profile_.histories, [&](const auto& history) { WriteHistory(history); });
    Section("notes").Value(NotesOnSources(view, sources_)).End();
  }

  void WriteNodes() {
    std::vector<std::optional<size_t>> rows(profile_.functions.size());
    size_t row = 0;
    for (const FunctionId id : FlatRows(profile_, {})) rows[id] = row++;
    const auto write = [&](const analysis::Node& node) {
      BeginRow(node.function, node.figures)
          .Add({{"recursive", node.recursive},
                {"depth", node.depth - 1},
                {"parent", NullUnless(node.parent != analysis::kRootNode, node.parent - 1)},
                {"function", rows[node.function]}})
          .End();
    };
    json_.Lines(std::span(profile_.nodes).subspan(1), write, 0);
  }

 private:
  JsonWriter& Section(std::string_view key) { return json_.Line(1).Key(key); }

  void AddSummary() {
    const analysis::Process& first = profile_.Leader();
    const analysis::Process* unfinished = profile_.Unfinished();
    const char* ending = profile_.complete() ? "exit" : "unknown";
    json_.Add({{"wall_s", JsonSeconds(profile_.wall_ns)},
               {"ranks", std::max<size_t>(profile_.job.ranks.size(), 1)},
               {"processes", profile_.processes.size()},
               {"threads", profile_.threads},
               {"complete", profile_.complete()},
               {"ending", unfinished != nullptr ? EndingName(*unfinished) : ending}});
    Section("incomplete").Value(NullIfEmpty(DescribeIncomplete(profile_)));
    json_.Line(1).Add({{"command", first.command}, {"engine", first.engine}, {"clock", first.clock}});
    json_.Line(1).Add({{"commands", CommandsOf(profile_)}, {"idle_helpers", profile_.idle_helpers}});
    Section("thread_roles").List(profile_.thread_roles, [&](const analysis::NumberedThreads& threads) {
      json_.Object({{"thread", threads.number},
                    {"role", threads.role.Name(threads.number)},
                    {"processes", threads.processes}});
    });
    const bool has_times = std::ranges::any_of(profile_.processes, &analysis::Process::has_times);
    const bool saw_waiting = std::ranges::any_of(profile_.functions, [](const Function& function) {
      return function.ran && function.role == format::Role::kWaiting;
    });
    json_.Line(1).Add(
        {{"total_s", NullUnless(has_times, JsonSeconds(profile_.total_ns()))},
         {"unattributed_s", NullUnless(has_times, JsonSeconds(profile_.unattributed_ns()))},
         {"waiting_s", NullUnless(saw_waiting, JsonSeconds(profile_.TimeIn(format::Role::kWaiting)))},
         {"samples", profile_.samples},
         {"lost_events", profile_.lost_events}});
    AddStates(profile_.all_time);
  }

  void AddStates(const analysis::Figures& time) {
    json_.Line(1).Add({{"running_s", NullUnless(time.is_split, JsonSeconds(time.running_ns))},
                       {"blocked_s", NullUnless(time.is_split, JsonSeconds(time.blocked_ns()))},
                       {"ready_s", NullUnless(time.is_split, JsonSeconds(time.ready_ns))}});
    Fields causes;
    for (uint32_t i = 0; i < format::kCauses; ++i)
      causes.push_back({analysis::CauseName(format::Cause{i}), analysis::Duration{time.blocked_by_cause[i]}});
    Section("blocked_on_s").Value(NullUnless(time.is_split, JsonFields(causes)));
  }

  void AddOverhead() {
    const analysis::Overhead& overhead = profile_.overhead;
    Section("overhead").BeginObject();
    json_.Add({{"target", profile_.Leader().target},
               {"estimated", overhead.Estimate()},
               {"program_cpu_s", JsonSeconds(overhead.program_ns)}});
    json_.Line(2).Add({{"startup_s", JsonSeconds(overhead.startup_ns)},
                       {"writing_s", JsonSeconds(overhead.writing_ns)},
                       {"calls_s", JsonSeconds(overhead.calls_ns)},
                       {"control_s", JsonSeconds(overhead.control_ns)},
                       {"sampling_s", JsonSeconds(overhead.sampling_ns)}});
    const std::optional<uint64_t> counting_ns = overhead.counting_ns;
    json_.Line(2).Add(
        {{"counting_s", NullUnless(counting_ns.has_value(), JsonSeconds(counting_ns.value_or(0)))},
         {"base_s", JsonSeconds(overhead.base_ns)}});
    json_.End();
  }

  void AddLines(const analysis::Lines& lines, const View& view) {
    const auto add = [&](std::string_view key, const std::vector<analysis::SourceTime>& all, auto fields_of) {
      if (!lines.known) return void(Section(key).Value(JsonValue()));
      Section(key).Lines(SourceRows(all, view), [&](const analysis::SourceTime* row) {
        AddFields(fields_of(row), json_.BeginObject()).End();
      });
    };
    add("lines", lines.lines, LineFields);
    add("inlined_functions", lines.inlined_functions, InlinedFunctionFields);
  }

  void AddStacks() {
    Section("stacks").BeginArray();
    for (const analysis::Process& process : profile_.processes) {
      for (const analysis::Stack& stack : process.stacks) {
        json_.Line(2).Object({{"rank", process.rank},
                              {"pid", process.pid},
                              {"tid", stack.tid},
                              {"frames", profile_.NamesOf(stack.frames)}});
      }
    }
    json_.End();
  }

  // Leaves the object open. A name is escaped once, however many nodes bear it.
  JsonWriter& BeginRow(FunctionId id, const analysis::Figures& figures) {
    const Function& function = profile_.functions[id];
    if (openings_[id].empty()) {
      const char* role = function.role ? RoleName(*function.role) : "";
      openings_[id] = JsonWriter()
                          .Add({{"name", function.name},
                                {"symbol", NullIfEmpty(function.symbol)},
                                {"role", NullIfEmpty(role)}})
                          .text();
    }
    json_.BeginObject().Value(JsonVerbatim(openings_[id]));
#pragma GCC unroll 32
    for (const FigureColumn& column : analysis::kFigureColumns) {
      if (column.shown == FigureColumn::Shown::kEverywhere)
        json_.Add(column.name, JsonCell(column.value(figures)));
    }
    return json_;
  }

  void WriteFunction(FunctionId id) {
    const Function& function = profile_.functions[id];
    AddFields(FunctionFields(profile_, function, sources_), BeginRow(id, function.figures));
    json_.Add("aliases", function.aliases);
    json_.Add("iterations", function.iterations ? JsonFields(IterationFields(function)) : JsonValue());
    AddSpreadsJson(profile_, id, json_);
    json_.End();
  }

  void AddTree(const std::vector<analysis::NodeIndex>& rows) {
    Section("tree").BeginArray();
    uint32_t open = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      PrefetchNodes(profile_, std::span(rows).subspan(i), openings_);
      const analysis::Node& node = profile_.nodes[rows[i]];
      for (; open >= node.depth; --open) json_.End().End();
      json_.Line(2);
      BeginRow(node.function, node.figures).Add("recursive", node.recursive).Key("children").BeginArray();
      ++open;
    }
    for (; open > 0; --open) json_.End().End();
    json_.End();
  }

  void AddUnrecorded() {
    analysis::Unrecorded sums{};
    for (const analysis::Process& process : profile_.processes) {
      analysis::AddSaturating(sums.reset_ns, process.unrecorded.reset_ns);
      analysis::AddSaturating(sums.paused_ns, process.unrecorded.paused_ns);
      analysis::AddSaturating(sums.stopped_ns, process.unrecorded.stopped_ns);
    }
    Section("not_recorded")
        .Value(NullUnless(sums != analysis::Unrecorded{},
                          JsonObject({{"before_reset_s", JsonSeconds(sums.reset_ns)},
                                      {"off_s", JsonSeconds(sums.paused_ns)},
                                      {"stopped_s", JsonSeconds(sums.stopped_ns)}})));
  }

  void WriteHistory(const analysis::History& history) {
    json_.BeginObject().Add({{"rank", history.rank},
                             {"host", history.host},
                             {"pid", history.pid},
                             {"overhead", history.overhead}});
    json_.Key("intervals").BeginArray();
    for (const analysis::Interval& interval : history.intervals) {
      json_.Line(3).Object({{"begin_s", JsonSeconds(interval.begin_ns)},
                            {"end_s", JsonSeconds(interval.end_ns)},
                            {"recording_s", JsonSeconds(interval.recording_ns)},
                            {"overhead", interval.overhead},
                            {"target", interval.target},
                            {"timed", interval.timed},
                            {"counted", interval.counted},
                            {"promotions", interval.promotions},
                            {"demotions", interval.demotions}});
    }
    json_.End().End();
  }

  const Profile& profile_;
  analysis::Sources& sources_;
  JsonWriter json_;
  std::vector<std::string> openings_;
};

}  // namespace

void WriteJson(const Profile& profile, const View& view, analysis::Sources& sources, std::ostream& out) {
  JsonReport(profile, sources, out).Write(view);
}

void WriteNodesJson(const Profile& profile, analysis::Sources& sources, std::ostream& out) {
  JsonReport(profile, sources, out).WriteNodes();
}

}  // namespace flip::report
