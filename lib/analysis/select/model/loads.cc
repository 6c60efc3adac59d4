#include "analysis/select/model/loads.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/ranks/locations.h"
#include "base/lists.h"

namespace flip::analysis::selection {
namespace {

// A thread that hardly ran cannot hold up the program, however much it is slowed itself. So each is taken to
// have run for at least this share of the longest one's time.
constexpr double kLeastShareOfLongest = 0.1;

// Sums by unit, at a cost that follows the number of terms.
class Tally {
 public:
  explicit Tally(size_t units) : sums_(units) {}

  void Add(UnitId unit, uint64_t count) {
    if (count > 0 && sums_[unit] == 0) touched_.push_back(unit);
    AddSaturating(sums_[unit], count);
  }

  void Add(const Counts& counts) {
    for (size_t at = 0; at < counts.units.size(); ++at) Add(counts.units[at], counts.counts[at]);
  }

  Counts Take() {
    Counts taken{touched_, Transformed(touched_, [&](UnitId unit) { return std::exchange(sums_[unit], 0); })};
    touched_.clear();
    return taken;
  }

 private:
  std::vector<uint64_t> sums_;
  std::vector<UnitId> touched_;
};

// Which functions hold inlined copies of which units.
struct Guests {
  std::vector<std::vector<UnitId>> by_host;  // By function.
  std::vector<UnitId> anywhere;              // Another program's graph does not say where.
};

Guests FindGuests(const Recording& run, std::span<const Unit> units, const UnitIds& ids) {
  std::vector<FunctionId> in_profile(run.graph->functions.size(), kRootFunction);
  for (FunctionId id = ids.size(); id-- > 0;) {
    if (run.matches[id]) in_profile[*run.matches[id]] = id;
  }
  Guests guests{std::vector<std::vector<UnitId>>(ids.size()), {}};
  for (FunctionId id = 0; id < ids.size(); ++id) {
    const GraphFunction* facts = run.InGraph(id);
    if (!ids[id] || !units[*ids[id]].can_be_recorded() || facts == nullptr) continue;
    const bool is_foreign = !facts->module;
    if (is_foreign && facts->inlined.value_or(false) && facts->inlined_into.empty())
      guests.anywhere.push_back(*ids[id]);
    for (const GraphIndex host : facts->inlined_into) {
      if (in_profile[host] != kRootFunction) guests.by_host[in_profile[host]].push_back(*ids[id]);
    }
  }
  return guests;
}

// A pass through an inlined copy is taken to need a nanosecond, and an instruction that only a loop repeats.
uint64_t MostPassesThrough(const GraphFunction& host, const LocalFigures& figures) {
  uint64_t passes = figures.calls;
  AddSaturating(passes, figures.self_ns);
  uint64_t instructions = 0;
  const bool unbounded = host.loops > 0 || host.statements == 0 ||
                         __builtin_mul_overflow(figures.calls, host.statements, &instructions);
  return unbounded ? passes : std::min(passes, instructions);
}

Location WholeRun(const Profile& profile) {
  Location location{.program_ns = profile.overhead.program_ns, .functions = {}};
  for (FunctionId id = kFirstRealFunction; id < profile.functions.size(); ++id) {
    const Figures& figures = profile.functions[id].figures;
    location.functions.push_back({id, figures.calls.count, figures.self_ns, figures.total_ns});
  }
  return location;
}

// Threads of two runs correspond if they have the same rank and number, and come in the same order.
using ThreadKey = std::tuple<uint32_t, uint32_t, uint32_t>;

void ForEachThread(const Recording& recording, const std::function<void(ThreadKey, const Location&)>& visit) {
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> repeats;
  ForEachLocation(recording.path, recording.profile, [&](const Location& location) {
    visit({location.rank, location.thread, repeats[{location.rank, location.thread}]++}, location);
  });
}

class LoadCounter {
 public:
  LoadCounter(const Profiler& profiler, const Workload& workload, std::span<const Unit> units,
              const UnitIds& in_run, const UnitIds& in_survey)
      : run_(workload.run),
        survey_(workload.survey),
        units_(units),
        in_run_(in_run),
        in_survey_(in_survey),
        surveyed_(units.size()),
        tally_(units.size()) {
    for (const std::optional<UnitId> unit : in_survey) {
      if (unit) surveyed_[*unit] = true;
    }
    if (profiler.costs.before_inlining && !survey_ && run_.graph) guests_ = FindGuests(run_, units, in_run);
  }

  std::vector<Load> Count() {
    const Profile& profile = run_.profile;
    std::vector<Load> loads{LoadOf(WholeRun(profile))};
    loads.front().startups = static_cast<double>(profile.processes.size());
    if (survey_) AddSurveyed(WholeRun(survey_->profile), loads.front());
    if (run_.path.empty() || (profile.threads <= 1 && profile.processes.size() <= 1)) return loads;

    std::map<ThreadKey, size_t> places;
    uint32_t processes = 0;
    double longest_ns = 1;
    ForEachThread(run_, [&](ThreadKey key, const Location& location) {
      if (location.thread == 0) ++processes;
      places[key] = loads.size();
      loads.push_back(LoadOf(location));
      loads.back().thread = {processes, location.rank, location.thread};
      longest_ns = std::max(longest_ns, loads.back().time_ns);
    });
    if (survey_) {
      // The calls of a thread that only the survey has still count for the whole run.
      ForEachThread(*survey_, [&](ThreadKey key, const Location& location) {
        if (const auto found = places.find(key); found != places.end())
          AddSurveyed(location, loads[found->second]);
      });
    }
    for (Load& load : std::span(loads).subspan(1)) {
      load.time_ns = std::max(load.time_ns, kLeastShareOfLongest * longest_ns);
      load.startups = load.time_ns / longest_ns;  // Start-up delays the run as a whole.
    }
    return loads;
  }

 private:
  Load LoadOf(const Location& location) {
    Load load;
    load.time_ns = static_cast<double>(location.program_ns);
    for (const LocalFigures& figures : location.functions) {
      const std::optional<UnitId> unit = in_run_[figures.function];
      if (unit && units_[*unit].has_hooks() && !surveyed_[*unit]) tally_.Add(*unit, figures.calls);
      if (run_.profile.functions[figures.function].role == format::Role::kMpi) {
        AddSaturating(load.mpi_calls, figures.calls);
      }
    }
    load.calls = tally_.Take();
    if (!guests_) return load;
    for (const UnitId unit : guests_->anywhere) tally_.Add(unit, location.program_ns);
    for (const LocalFigures& host : location.functions) {
      for (const UnitId unit : guests_->by_host[host.function]) {
        tally_.Add(unit, MostPassesThrough(*run_.InGraph(host.function), host));
      }
    }
    load.doubtful = tally_.Take();
    return load;
  }

  void AddSurveyed(const Location& location, Load& load) {
    tally_.Add(load.calls);
    for (const LocalFigures& figures : location.functions) {
      const std::optional<UnitId> unit = in_survey_[figures.function];
      if (!unit || !units_[*unit].has_hooks()) continue;
      // A part that was split off runs within a visit of its function.
      if (absl::StrContains(survey_->profile.functions[figures.function].symbol, ".part.")) continue;
      tally_.Add(*unit, figures.calls);
    }
    load.calls = tally_.Take();
  }

  const Recording& run_;
  const std::optional<Recording>& survey_;
  std::span<const Unit> units_;
  const UnitIds& in_run_;
  const UnitIds& in_survey_;
  UnitSet surveyed_;
  std::optional<Guests> guests_;
  Tally tally_;
};

}  // namespace

std::vector<Load> CountLoads(const Profiler& profiler, const Workload& workload, std::span<const Unit> units,
                             const UnitIds& in_run, const UnitIds& in_survey) {
  return LoadCounter(profiler, workload, units, in_run, in_survey).Count();
}

}  // namespace flip::analysis::selection
