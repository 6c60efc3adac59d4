#include "analysis/select/prediction.h"

#include <algorithm>
#include <limits>
#include <map>

namespace flip::analysis::selection {
namespace {

constexpr uint64_t kChunkBytes = uint64_t{2} << 20;

struct Visits {
  uint64_t recorded = 0;
  uint64_t filtered = 0;
};

Visits CountVisits(const Model& model, const Load& load, const UnitSet& selected) {
  Visits visits;
  for (size_t at = 0; at < load.calls.units.size(); ++at) {
    AddSaturating(selected[load.calls.units[at]] ? visits.recorded : visits.filtered, load.calls.counts[at]);
  }
  for (size_t at = 0; at < load.doubtful.units.size(); ++at) {
    if (selected[load.doubtful.units[at]]) AddSaturating(visits.recorded, load.doubtful.counts[at]);
  }
  if (!model.profiler.filters_at_run_time()) visits.filtered = 0;
  return visits;
}

// An Enter and a Leave record, each with a timestamp and a region's number in as few bytes as it takes.
uint64_t TraceBytes(uint64_t visits, size_t regions, bool has_mpi) {
  const uint64_t per_visit = regions > 65'536 ? 28 : regions > 256 || has_mpi ? 26 : 24;
  return std::min(visits, std::numeric_limits<uint64_t>::max() / 2 / per_visit) * per_visit;
}

RunPrediction PredictRun(const Model& model, const Run& run, const UnitSet& selected, size_t functions,
                         size_t rules) {
  struct Process {
    uint64_t events = 0;
    uint64_t threads = 0;
  };
  const ProfilerCosts& costs = model.profiler.costs;
  const double startup_ns = FixedStartupNs(model, run) +
                            StartupNsPerRule(model, run) * static_cast<double>(rules) +
                            StartupNsPerSelected(model) * static_cast<double>(functions);
  const bool has_mpi = run.loads.front().mpi_calls > 0;
  RunPrediction result;
  std::map<uint32_t, Process> processes;
  for (const Load& load : run.loads) {
    const Visits visits = CountVisits(model, load, selected);
    const OverheadParts overhead{static_cast<double>(visits.recorded) * costs.visit_ns / load.time_ns,
                                 static_cast<double>(visits.filtered) * costs.filtered_ns / load.time_ns,
                                 startup_ns * load.startups / load.time_ns};
    if (overhead.total() > result.overhead.total()) {
      result.overhead = overhead;
      result.worst = load.thread;
    }
    uint64_t events = visits.recorded;
    AddSaturating(events, load.mpi_calls);
    if (!load.thread) {
      result.visits = visits.recorded;
      result.filtered_visits = visits.filtered;
      result.trace_bytes = TraceBytes(events, functions, has_mpi);
    }
    if (load.thread || run.loads.size() == 1) {
      Process& process = processes[load.thread ? load.thread->process : 0];
      AddSaturating(process.events, events);
      ++process.threads;
    }
  }
  Process largest;
  for (const auto& [number, process] : processes) {
    largest = {std::max(largest.events, process.events), std::max(largest.threads, process.threads)};
  }
  result.memory_bytes =
      std::max(TraceBytes(largest.events, functions, has_mpi), kChunkBytes) + kChunkBytes * largest.threads;
  if (run.coverable_ns == 0) return result;
  uint64_t covered_ns = 0;
  for (UnitId unit = 0; unit < selected.size(); ++unit) covered_ns += selected[unit] ? run.self_ns[unit] : 0;
  result.coverage = static_cast<double>(covered_ns) / static_cast<double>(run.coverable_ns);
  return result;
}

}  // namespace

double FixedStartupNs(const Model& model, const Run& run) {
  const ProfilerCosts& costs = model.profiler.costs;
  return costs.startup_ns +
         (model.profiler.filters_at_run_time() ? costs.function_ns * run.startup_functions : 0);
}

double StartupNsPerRule(const Model& model, const Run& run) {
  return model.profiler.costs.rule_ns * run.startup_functions;
}

double StartupNsPerSelected(const Model& model) {
  return model.profiler.filters_at_run_time() ? 0 : model.profiler.costs.function_ns;
}

Prediction Predict(const Model& model, const Choice& choice) {
  size_t functions = 0;
  size_t listed_rules = 1;  // EXCLUDE *
  uint64_t value = 0;
  for (UnitId unit = 0; unit < model.units.size(); ++unit) {
    if (!choice.units[unit]) continue;
    ++functions;
    listed_rules += model.units[unit].rules;
    value += model.units[unit].value;
  }
  Prediction prediction;
  prediction.rules = choice.rules.value_or(listed_rules);
  RunPrediction& all = prediction.all;
  for (const Run& run : model.runs) {
    const RunPrediction& next =
        prediction.runs.emplace_back(PredictRun(model, run, choice.units, functions, prediction.rules));
    if (next.overhead.total() > all.overhead.total()) {
      all.overhead = next.overhead;
      all.worst = next.worst;
      prediction.worst_run = prediction.runs.size() - 1;
    }
    AddSaturating(all.visits, next.visits);
    AddSaturating(all.filtered_visits, next.filtered_visits);
    all.trace_bytes = std::max(all.trace_bytes, next.trace_bytes);
    all.memory_bytes = std::max(all.memory_bytes, next.memory_bytes);
  }
  if (model.full_value > 0) all.coverage = static_cast<double>(value) / model.full_value;
  return prediction;
}

size_t CountGaps(const Model& model, const UnitSet& selected) {
  UnitSet excluded(selected.size());
  UnitSet unseen(selected.size());
  for (UnitId unit = 0; unit < selected.size(); ++unit)
    (model.units[unit].is_seen() ? excluded : unseen)[unit] = !selected[unit];
  // A unit that the profiler does not see hands on the gap above it.
  const UnitSet missing = Reach(Reversed(model.callers), excluded, unseen);
  size_t gaps = 0;
  for (UnitId unit = 0; unit < selected.size(); ++unit) {
    if (selected[unit] &&
        std::ranges::any_of(model.callers[unit], [&](UnitId caller) { return missing[caller]; }))
      ++gaps;
  }
  return gaps;
}

}  // namespace flip::analysis::selection
