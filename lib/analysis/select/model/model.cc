#include "analysis/select/model/model.h"

#include <absl/strings/str_format.h>

#include <algorithm>

#include "analysis/run/own_modules.h"
#include "analysis/select/model/jumps.h"
#include "analysis/select/model/loads.h"
#include "analysis/select/model/units.h"
#include "base/error.h"

namespace flip::analysis::selection {
namespace {

// A survey with this much less than the optimised run's calls cannot have had the same input.
constexpr double kLeastSurveyShare = 0.9;

// For each node, the nearest function at or above it that the profiler sees.
UnitIds OwnersOfNodes(const Profile& profile, const UnitIds& ids, const std::vector<Unit>& units) {
  UnitIds owners(profile.nodes.size());
  for (NodeIndex index = 1; index < owners.size(); ++index) {
    const Node& node = profile.nodes[index];
    const std::optional<UnitId> unit = ids[node.function];
    owners[index] = unit && units[*unit].is_seen() ? unit : owners[node.parent];
  }
  return owners;
}

// A profiler shows the time of what it does not see in the nearest caller that it does. Time in MPI and at
// barriers is not the filter's to cover.
void ShareOutSelfTime(const Profile& profile, const UnitIds& ids, std::vector<Unit>& units, Run& run) {
  const UnitIds owners = OwnersOfNodes(profile, ids, units);
  std::vector<bool> apart(owners.size());
  run.self_ns.resize(units.size());
  for (NodeIndex index = 1; index < owners.size(); ++index) {
    const Node& node = profile.nodes[index];
    const std::optional<format::Role> role = profile.functions[node.function].role;
    const bool is_own_code = ids[node.function].has_value();
    apart[index] =
        role == format::Role::kMpi || role == format::Role::kWaiting || (apart[node.parent] && !is_own_code);
    if (is_own_code && node.figures.total_ns > 0) units[*ids[node.function]].leads_to_time = true;
    if (apart[index]) continue;
    run.coverable_ns += node.figures.self_ns;
    if (owners[index]) run.self_ns[*owners[index]] += node.figures.self_ns;
  }
}

// The tree is sampled for counted functions and hides tail callers, so the static graph adds to it.
void AddCallers(const Profiler& profiler, const Recording& recording, const UnitIds& ids,
                const std::vector<Unit>& units, std::vector<Arc>& arcs) {
  const Profile& profile = recording.profile;
  const UnitIds owners = OwnersOfNodes(profile, ids, units);
  for (const Node& node : profile.nodes) {
    const std::optional<UnitId> callee = ids[node.function];
    if (callee && owners[node.parent] && units[*callee].is_seen())
      arcs.emplace_back(*callee, *owners[node.parent]);
  }
  if (!recording.graph) return;
  const UnitIds in_graph = UnitsThatRan(recording, ids);
  for (GraphIndex index = 0; index < in_graph.size(); ++index) {
    if (!in_graph[index]) continue;
    const GraphFunction& function = recording.graph->functions[index];
    for (const GraphCall& call : function.calls) {
      if ((call.direct || call.tail) && in_graph[call.callee])
        arcs.emplace_back(*in_graph[call.callee], *in_graph[index]);
    }
    if (!profiler.costs.before_inlining) continue;
    for (const GraphIndex host : function.inlined_into) {
      if (in_graph[host]) arcs.emplace_back(*in_graph[index], *in_graph[host]);
    }
  }
}

// Hooks that are added after inlining meet a function at its first visit. The GCC plug-in registers all of
// them at once.
double CountStartupFunctions(const Profiler& profiler, const Workload& workload, const Run& run) {
  const auto ran = static_cast<double>(run.loads.front().calls.units.size());
  if (!profiler.costs.before_inlining) return ran;
  const Recording& recording = workload.survey ? *workload.survey : workload.run;
  double with_sleds = 0;
  for (const Module& module : recording.profile.modules) {
    if (!IsFlipsOwn(module)) with_sleds += static_cast<double>(module.sled_functions);
  }
  if (!recording.graph) return std::max(ran, with_sleds);
  const auto unhooked = std::ranges::count_if(recording.graph->functions, [&](const GraphFunction& function) {
    return function.has_sleds && StandingOf(profiler, function.symbol, &function) > Standing::kAlwaysFiltered;
  });
  return std::max(ran, with_sleds - static_cast<double>(unhooked));
}

double CallsOfUnits(const Profile& profile, const UnitIds& ids) {
  double calls = 0;
  for (FunctionId id = 0; id < ids.size(); ++id) {
    if (ids[id]) calls += static_cast<double>(profile.functions[id].figures.calls.count);
  }
  return calls;
}

// Without inlining, nearly every function of the optimised run is called too.
void RequireSameProgram(const Workload& workload, const UnitIds& ids, const UnitIds& survey_ids,
                        size_t units) {
  UnitSet surveyed(units);
  for (const std::optional<UnitId> unit : survey_ids) {
    if (unit) surveyed[*unit] = true;
  }
  const auto all = std::ranges::count_if(ids, [](std::optional<UnitId> unit) { return unit.has_value(); });
  const auto shared =
      std::ranges::count_if(ids, [&](std::optional<UnitId> unit) { return unit && surveyed[*unit]; });
  if (2 * shared >= all) return;
  throw Error("the survey " + workload.survey->path + " lacks most of the functions of " + workload.run.path +
              "; it must be a run of the same program and input, built by flip cc --survey");
}

void AddUp(const Counts& counts, uint64_t Unit::* sum, std::vector<Unit>& units) {
  for (size_t at = 0; at < counts.units.size(); ++at)
    AddSaturating(units[counts.units[at]].*sum, counts.counts[at]);
}

void GuardExits(const Recording& recording, const UnitIds& ids, Model& model) {
  const UnitSet left = LeftByLongjmp(recording, ids, model.units.size());
  for (UnitId unit = 0; unit < left.size(); ++unit) {
    Standing& standing = model.units[unit].standing;
    if (left[unit] && standing == Standing::kCandidate) standing = Standing::kLeftByJump;
  }
  if (!model.profiler.costs.before_inlining && WasSeenThrowing(recording.profile)) {
    model.warnings.push_back(
        recording.path +
        " shows exceptions, which skip exit hooks that are added after inlining; if the tool "
        "aborts, --drop the functions that they pass through, or build with GCC");
  }
}

// With Clang's hooks Score-P adds -g, and then reads all of that to name the first function.
void WarnOfDebugInformation(const Recording& recording, Model& model) {
  constexpr double kNsPerCodeByte = 150;  // Measured on LAMMPS; a third of it on Lua and Voro++.
  constexpr double kNotableShare = 0.005;
  if (!recording.graph) return;
  double reading_ns = 0;
  for (const GraphFunction& function : recording.graph->functions) {
    if (function.has_sleds) reading_ns += kNsPerCodeByte * function.bytes;
  }
  const auto processes = static_cast<double>(recording.profile.processes.size());
  const double share = reading_ns * processes / static_cast<double>(recording.profile.overhead.program_ns);
  if (share < kNotableShare) return;
  model.warnings.push_back(
      absl::StrFormat("With Clang, Score-P reads the program's debug information at start-up, which may add "
                      "an estimated %.1f%% "
                      "to the prediction; link with -Wl,--strip-debug to avoid that",
                      100 * share));
}

void SetValues(Model& model) {
  uint64_t longest_ns = 0;
  for (const Run& run : model.runs) longest_ns = std::max(longest_ns, run.coverable_ns);
  // Sums of values stay exact as doubles.
  constexpr double kMostValue = 0x1p48;
  const double run_value =
      std::min(static_cast<double>(longest_ns), kMostValue / static_cast<double>(model.runs.size()));
  for (const Run& run : model.runs) {
    if (run.coverable_ns == 0) continue;
    const double scale = run_value / static_cast<double>(run.coverable_ns);
    model.full_value += run_value;
    for (UnitId unit = 0; unit < model.units.size(); ++unit) {
      model.units[unit].value += static_cast<uint64_t>(scale * static_cast<double>(run.self_ns[unit]));
    }
  }
}

}  // namespace

Model BuildModel(const Profiler& profiler, std::span<const Workload> workloads,
                 std::span<const GraphFunction* const> extra) {
  Units formed = FormUnits(profiler, workloads, extra);
  Model model;
  model.profiler = profiler;
  model.units = std::move(formed.units);
  std::vector<Arc> arcs;
  for (size_t index = 0; index < workloads.size(); ++index) {
    const Workload& workload = workloads[index];
    const Profile& profile = workload.run.profile;
    const UnitIds& ids = formed.in_runs[index];
    const UnitIds& survey_ids = formed.in_surveys[index];
    if (profile.overhead.program_ns == 0) {
      throw Error(workload.run.path +
                  " holds no CPU time of the program's own, so there is no budget; profile a longer run");
    }
    Run& run = model.runs.emplace_back();
    run.path = workload.run.path;
    ShareOutSelfTime(profile, ids, model.units, run);
    run.loads = CountLoads(profiler, workload, model.units, ids, survey_ids);
    run.startup_functions = CountStartupFunctions(profiler, workload, run);
    AddUp(run.loads.front().calls, &Unit::calls, model.units);
    AddUp(run.loads.front().doubtful, &Unit::doubtful, model.units);
    AddCallers(profiler, workload.run, ids, model.units, arcs);
    if (!workload.survey) continue;
    RequireSameProgram(workload, ids, survey_ids, model.units.size());
    AddCallers(profiler, *workload.survey, survey_ids, model.units, arcs);
    if (CallsOfUnits(workload.survey->profile, survey_ids) < kLeastSurveyShare * CallsOfUnits(profile, ids)) {
      model.warnings.push_back("The survey " + workload.survey->path + " has fewer calls than " + run.path +
                               "; it must be a run of the same input, built by flip cc --survey");
    }
  }
  for (size_t index = 0; profiler.needs_every_exit() && index < workloads.size(); ++index) {
    GuardExits(workloads[index].run, formed.in_runs[index], model);
    if (workloads[index].survey) GuardExits(*workloads[index].survey, formed.in_surveys[index], model);
  }
  if (profiler.filters_at_run_time() && !profiler.costs.before_inlining && !workloads.empty())
    WarnOfDebugInformation(workloads.front().run, model);
  model.callers = Adjacency(model.units.size(), arcs);
  SetValues(model);
  return model;
}

}  // namespace flip::analysis::selection
