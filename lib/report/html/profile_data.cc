#include "report/html/profile_data.h"

#include <set>
#include <string_view>

#include "analysis/run/edges.h"
#include "base/text.h"
#include "report/commands.h"
#include "report/fields.h"
#include "report/incomplete.h"
#include "report/states.h"
#include "report/text/table.h"
#include "report/text/terminal.h"

namespace flip::report::html {
namespace {

using analysis::Figures;
using analysis::Function;
using analysis::FunctionId;
using analysis::Profile;

// The page has one basis more, for a total that is only a bound.
int BasisOfTotal(const analysis::Figures& figures) {
  constexpr int kIncomplete = 4;
  return figures.total_is_bound() ? kIncomplete : static_cast<int>(figures.time);
}

const char* KindOf(const Function& function) {
  if (function.role) return RoleName(*function.role);
  if (!function.module) return "none";
  return function.tier ? "program" : "library";
}

Columns StackData(const Profile& profile, const FunctionRows& rows) {
  Columns table;
  for (const analysis::Process& process : profile.processes) {
    for (const analysis::Stack& stack : process.stacks) {
      table.Add({{"rank", process.rank}, {"tid", stack.tid}, {"frames", rows.Of(stack.frames)}});
    }
  }
  return table;
}

}  // namespace

FunctionRows::FunctionRows(const Profile& profile) : rows_(profile.functions.size()) {
  std::vector<bool> appears(profile.functions.size());
  for (const analysis::Node& node : profile.nodes) appears[node.function] = true;
  for (const analysis::Process& process : profile.processes) {
    for (const analysis::Stack& stack : process.stacks) {
      for (const FunctionId frame : stack.frames) appears[frame] = true;
    }
  }
  for (const analysis::DeviceWork& work : profile.device_use.work) appears[work.caller] = true;
  for (const analysis::DeviceIdle& idle : profile.device_use.idle)
    appears[idle.function] = appears[idle.caller] = true;
  for (const analysis::Table& table : profile.tables) {
    for (const analysis::Table::Row& row : table.rows) {
      appears[row.key.function] = true;
      for (const FunctionId frame : row.key.path) appears[frame] = true;
    }
  }
  for (FunctionId id = 0; id < profile.functions.size(); ++id) {
    if (!appears[id] && !profile.functions[id].ran) continue;
    rows_[id] = ids_.size();
    ids_.push_back(id);
  }
}

std::string CommandLine(const Profile& profile) { return CommandOf(profile, ShellWord); }

void WriteTree(const Profile& profile, const FunctionRows& rows, JsonWriter& json) {
  Columns table;
  for (const analysis::Node& node : profile.nodes) {
    const Figures& figures = node.figures;
    const bool is_root = node.depth == 0;  // The time of all threads, which the clock measures.
    table.Add({{"name", rows[node.function]},
               {"parent", node.parent},
               {"width", figures.total_ns},
               {"basis", is_root ? static_cast<int>(analysis::Basis::kMeasured) : BasisOfTotal(figures)},
               {"self", figures.self_ns},
               {"selfBasis", figures.self_time},
               {"calls", figures.calls.count},
               {"callsKind", figures.calls.kind},
               {"recursive", int{node.recursive}}});
  }
  const auto each = [&](auto to_value) {
    return JsonList(rows.ids(), [&, to_value](FunctionId id) { return to_value(profile.functions[id]); });
  };
  json.BeginObject().Add(
      {{"names", each([](const Function& function) { return Printable(function.name); })},
       {"labels", each([](const Function& function) { return ShortName::Of(function).Fit(kLabelWidth); })},
       {"kinds", each(KindOf)}});
  table.AddTo(json).End();
}

Columns FunctionData(const Profile& profile, const FunctionRows& rows, analysis::Sources& sources) {
  Columns table;
  for (const FunctionId id : rows.ids()) {
    const Function& function = profile.functions[id];
    const Figures& figures = function.figures;
    // For a function without sleds the library tells more than the file, and its debug file can be large.
    const auto location = function.tier && !function.role ? sources.Locate(function) : std::nullopt;
    const bool has_code = function.module && !function.role;  // An MPI call is one of FLIP's wrappers.
    const auto iterations = [&](JsonWriter& json) {
      const analysis::Iterations& all = *function.iterations;
      json.Object({{"count", all.count},
                   {"min", all.min_ns},
                   {"total", all.total_ns},
                   {"max", all.max_ns},
                   {"areAll", function.has_all_iterations()}});
    };
    table.Add({{"ran", int{function.ran}},
               {"self", figures.self_ns},
               {"selfBasis", figures.self_time},
               {"total", figures.total_ns},
               {"basis", BasisOfTotal(figures)},
               {"calls", figures.calls.count},
               {"callsKind", figures.calls.kind},
               {"selfError", figures.self_error_ns},
               {"totalError", figures.total_error_ns},
               {"running", NullUnless(figures.is_split, figures.running_ns)},
               {"ready", NullUnless(figures.is_split, figures.ready_ns)},
               {"blocked", NullUnless(figures.is_split, figures.blocked_ns())},
               {"blockedOn", analysis::CauseNames(figures)},
               {"timedCalls", figures.timed_calls},
               {"samples", figures.samples},
               {"tier", function.tier ? TierName(*function.tier) : JsonValue()},
               {"tierChanges", function.tier_changes},
               {"module", has_code ? Printable(profile.modules[*function.module].name) : JsonValue()},
               {"file", location ? Printable(location->file) : JsonValue()},
               {"line", location ? location->line : 0},
               {"aliases", JsonList(function.aliases, Printable)},
               {"iterations", NullUnless(function.iterations.has_value(), iterations)}});
  }
  return table;
}

Columns EdgeData(const Profile& profile, const FunctionRows& rows) {
  Columns table;
  for (const auto& [caller, edge] : analysis::AllEdges(profile)) {
    table.Add({{"caller", rows[caller]},
               {"callee", rows[edge.neighbour]},
               {"ofCallee", edge.of_callee_ns},
               {"ofCaller", edge.of_caller_ns},
               {"recursive", int{edge.is_recursive}},
               {"basis", BasisOfTotal(edge.figures)},
               {"calls", edge.figures.calls.count},
               {"callsKind", edge.figures.calls.kind}});
  }
  return table;
}

Columns TableData(const Profile& profile, const FunctionRows& rows) {
  Columns tables;
  for (const analysis::Table& table : profile.tables) {
    Columns columns;
    for (const analysis::Table::Column& column : table.columns)
      columns.Add({{"name", column.name}, {"unit", column.unit}, {"label", LabelName(column.label)}});
    Columns cells;
    for (const auto& [key, values] : table.rows) {
      cells.Add({{"rank", key.rank},
                 {"function", rows[key.function]},
                 {"path", rows.Of(key.path)},
                 {"values", values}});
    }
    tables.Add({{"name", table.name},
                {"title", Printable(table.title)},
                {"byRank", table.Has(format::kByRank)},
                {"byFunction", table.Has(format::kByFunction)},
                {"byPath", table.Has(format::kByPath)},
                {"columns", columns},
                {"rows", cells}});
  }
  return tables;
}

Columns HistoryData(const Profile& profile) {
  Columns histories;
  for (const analysis::History& history : profile.histories) {
    Columns intervals;
    for (const analysis::Interval& interval : history.intervals) {
      intervals.Add({{"begin", interval.begin_ns},
                     {"end", interval.end_ns},
                     {"overhead", interval.overhead},
                     {"target", interval.target},
                     {"timed", interval.timed},
                     {"counted", interval.counted},
                     {"promotions", interval.promotions},
                     {"demotions", interval.demotions}});
    }
    histories.Add({{"rank", history.rank},
                   {"pid", history.pid},
                   {"host", Printable(history.host)},
                   {"overhead", history.overhead},
                   {"intervals", intervals}});
  }
  return histories;
}

void WriteRun(const Profile& profile, const FunctionRows& rows, const analysis::Sources& sources,
              JsonWriter& json) {
  std::set<std::string_view> hosts;
  for (const analysis::Process& process : profile.processes) hosts.insert(process.host);
  Columns warnings;
  for (const analysis::Warning& warning : profile.warnings)
    warnings.Add({{"message", Printable(warning.message)}, {"occurrences", warning.occurrences}});
  const analysis::Process& leader = profile.Leader();
  const analysis::Overhead& overhead = profile.overhead;
  json.Object({{"command", CommandLine(profile)},
               {"start", profile.processes.front().start_unix_ns},
               {"wall", profile.wall_ns},
               {"total", profile.total_ns()},
               {"host", Printable(leader.host)},
               {"hosts", hosts.size()},
               {"processes", profile.processes.size()},
               {"threads", profile.threads},
               {"idleHelpers", profile.idle_helpers},
               {"samples", profile.samples},
               {"lostEvents", profile.lost_events},
               {"engine", Printable(leader.engine)},
               {"clock", Printable(leader.clock)},
               {"onlyRank", profile.scope.rank},
               {"onlyThread", profile.scope.thread},
               {"incomplete", Printable(DescribeIncomplete(profile))},
               {"unrecorded", DescribeUnrecorded(profile)},
               {"states", DescribeStates(profile)},
               {"overhead", JsonObject({{"program", overhead.program_ns},
                                        {"startup", overhead.startup_ns},
                                        {"base", overhead.base_ns},
                                        {"counting", overhead.counting_ns},
                                        {"calls", overhead.calls_ns},
                                        {"control", overhead.control_ns},
                                        {"sampling", overhead.sampling_ns},
                                        {"writing", overhead.writing_ns}})},
               {"warnings", warnings},
               {"notes", JsonList(sources.Notes(), Printable)},
               {"stacks", StackData(profile, rows)}});
}

}  // namespace flip::report::html
