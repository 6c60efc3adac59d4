#include "analysis/diff/diff.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <tuple>
#include <utility>

#include "analysis/diff/matching.h"
#include "analysis/diff/noise.h"
#include "analysis/run/names/mpi_names.h"
#include "base/error.h"
#include "base/text.h"

namespace flip::analysis {
namespace {

using Gate = DiffOptions::Gate;

// Growth that is smaller than both does not fail, such as a second call of a function that takes no time.
constexpr uint64_t kLeastExtraCalls = 100;
constexpr double kLeastShareOfRun = 0.002;

double Difference(uint64_t after, uint64_t before) {
  return static_cast<double>(after) - static_cast<double>(before);
}

std::optional<double> Fraction(double part, uint64_t whole) {
  return whole > 0 ? std::optional(part / static_cast<double>(whole)) : std::nullopt;
}

bool IsChange(Verdict verdict) { return verdict == Verdict::kMore || verdict == Verdict::kLess; }

// How often a program asks whether something is ready depends on how long that takes.
bool IsPolled(const MatchedFunction& function) {
  if (function.role != format::Role::kMpi) return false;
  return StartsWithAny(MpiNameInC(function.name),
                       {"MPI_Test", "MPI_Iprobe", "MPI_Improbe", "MPI_Waitsome", "MPI_Win_test",
                        "MPI_Request_get_status", "MPI_Parrived", "MPI_Wtime"});
}

bool WasPaused(const Profile& profile) {
  return std::ranges::any_of(profile.processes,
                             [](const Process& process) { return process.unrecorded.paused_ns > 0; });
}

bool WasReset(const Profile& profile) {
  return std::ranges::any_of(profile.processes,
                             [](const Process& process) { return process.unrecorded.reset_ns > 0; });
}

// Whether a run has counted every call of each kind, so that what it does not mention never ran.
struct Watched {
  bool functions = false;
  bool labels = false;  // Regions, MPI calls and waits, which need no sleds.
};

Watched WatchedBy(const Profile& profile) {
  if (WasPaused(profile)) return {};
  const auto has_sleds = [](const Function& function) {
    return function.module && !function.role && function.figures.calls.kind != Calls::Kind::kUnknown;
  };
  return {.functions = std::ranges::any_of(profile.functions, has_sleds), .labels = true};
}

CallsChange CompareCalls(const MatchedFunction& function, const std::array<Watched, 2>& watched) {
  // A function with sleds that a run does not mention was never called, if that run would have noticed.
  const auto calls_in = [&](size_t run) {
    const bool has_sleds = function.calls[1 - run].value_or(Calls{}).kind != Calls::Kind::kUnknown;
    const bool is_watched = function.role ? watched.at(run).labels : watched.at(run).functions;
    return function.calls[run].value_or(has_sleds && is_watched ? Calls{0, Calls::Kind::kExact} : Calls{});
  };
  CallsChange change{.before = calls_in(0), .after = calls_in(1)};
  const bool exact_before = change.before.kind == Calls::Kind::kExact;
  const bool exact_after = change.after.kind == Calls::Kind::kExact;
  if (exact_before && change.after.count > change.before.count) {
    change.verdict = Verdict::kMore;
  } else if (exact_after && change.after.count < change.before.count) {
    change.verdict = Verdict::kLess;
  } else if (exact_before && exact_after) {
    change.verdict = Verdict::kSame;
  }
  if (IsChange(change.verdict) && IsPolled(function)) change.verdict = Verdict::kNoise;
  return change;
}

// What the further calls cost, at the time that a call takes now.
double ExtraCallsNs(const FunctionChange& function) {
  const CallsChange& calls = function.calls;
  if (!IsChange(calls.verdict)) return 0;
  const bool grew = calls.verdict == Verdict::kMore;
  return static_cast<double>(grew ? function.total.after_ns : function.total.before_ns) *
         Difference(calls.after.count, calls.before.count) /
         static_cast<double>(std::max(calls.after.count, calls.before.count));
}

double ExtraNs(const TimeChange& time) { return Difference(time.after_ns, time.expected_ns); }

void RefuseUndecidableGate(const Profile& before, const Profile& after, const Diff& diff, Gate gate) {
  if (!before.complete() || !after.complete()) {
    throw Error(
        absl::StrCat("the ", before.complete() ? "second" : "first",
                     " profile is incomplete, so --fail-above cannot judge it; `flip report` says why"));
  }
  if (WasPaused(before) != WasPaused(after)) {
    throw Error(absl::StrCat("recording was off for a part of the ", WasPaused(before) ? "first" : "second",
                             " run, so --fail-above cannot judge it; record both runs alike"));
  }
  if (WasPaused(before) && gate != Gate::kTime) {
    throw Error("recording was off for a part of both runs, so calls are not exact; use --gate time");
  }
  if (std::ranges::none_of(diff.functions, [&](const FunctionChange& function) {
        return function.ran_before && function.ran_after &&
               (gate == Gate::kTime || function.calls.verdict != Verdict::kUnknown);
      })) {
    throw Error(
        "no function was counted in both runs, so --fail-above has nothing to judge; build both programs "
        "with `flip cc`, and keep their symbols");
  }
}

// `steady` says of each function whether its time is fit for a gate.
void ApplyGate(const DiffOptions& options, const std::vector<const MatchedFunction*>& matched,
               const std::vector<bool>& steady, Diff& diff) {
  const double limit = *options.fail_above;
  const auto run_ns = static_cast<double>(diff.paths.front().total.after_ns);
  double extra_ns = 0;
  for (size_t i = 0; i < steady.size(); ++i) {
    if (steady[i]) extra_ns += ExtraNs(diff.functions[i].self);
  }
  for (size_t i = 0; i < steady.size(); ++i) {
    if (matched[i]->ignored) continue;
    FunctionChange& function = diff.functions[i];
    const CallsChange& calls = function.calls;
    function.calls_fail = options.gate != Gate::kTime && calls.verdict == Verdict::kMore &&
                          calls.Change().value_or(0) > limit &&
                          (calls.after.count - calls.before.count >= kLeastExtraCalls ||
                           ExtraCallsNs(function) >= kLeastShareOfRun * run_ns);
    // A new function may only be renamed, or no longer inlined. Then the run as a whole has not grown.
    const bool grew = function.ran_before ? function.self.Change().value_or(HUGE_VAL) > limit
                                          : extra_ns > limit * (run_ns - extra_ns);
    function.time_fails = options.gate != Gate::kCalls && steady[i] &&
                          function.self.verdict == Verdict::kMore && grew &&
                          ExtraNs(function.self) >= kLeastShareOfRun * run_ns;
  }
}

void PutInOrder(std::vector<FunctionChange>& functions) {
  const auto key = [](const FunctionChange& function) {
    const double at_stake_ns =
        std::max(IsChange(function.self.verdict) ? std::abs(ExtraNs(function.self)) : 0,
                 std::abs(ExtraCallsNs(function)));
    return std::tuple(!function.fails(), !function.changed(), -at_stake_ns, ~function.self.after_ns,
                      std::string_view(function.name));
  };
  std::ranges::sort(functions, {}, key);
}

std::vector<std::string> NotesOn(const Profile& before, const Profile& after) {
  std::vector<std::string> notes;
  const auto compare = [&](const char* what, uint64_t first, uint64_t second) {
    if (first != second)
      notes.push_back(absl::StrCat("The ", what, " differ: ", first, " and ", second, "."));
  };
  compare("numbers of ranks", std::max<size_t>(before.job.ranks.size(), 1),
          std::max<size_t>(after.job.ranks.size(), 1));
  compare("numbers of threads", before.threads, after.threads);
  const std::vector<std::string>& first = before.Leader().command;
  const std::vector<std::string>& second = after.Leader().command;
  if (!first.empty() && !second.empty() &&
      !std::equal(first.begin() + 1, first.end(), second.begin() + 1, second.end())) {
    notes.emplace_back("The programs had different arguments.");
  }
  if (before.Leader().target != after.Leader().target) {
    notes.emplace_back("The overhead targets differ, which can change the times of short functions.");
  }
  for (const auto& [profile, which] : {std::pair(&before, "first"), std::pair(&after, "second")}) {
    if (!profile->complete()) notes.push_back(absl::StrCat("The ", which, " profile is incomplete."));
    if (WasPaused(*profile))
      notes.push_back(absl::StrCat("Recording was off for a part of the ", which, " run."));
    if (WasReset(*profile))
      notes.push_back(absl::StrCat("The ", which, " profile was reset, and covers only what came later."));
  }
  return notes;
}

}  // namespace

const char* VerdictName(Verdict verdict) {
  constexpr std::array kNames = {"unknown", "same", "noise", "more", "less"};
  return kNames.at(static_cast<size_t>(verdict));
}

std::optional<double> CallsChange::Change() const {
  if (verdict == Verdict::kUnknown) return std::nullopt;
  return Fraction(Difference(after.count, before.count), before.count);
}

std::optional<double> TimeChange::Change() const { return Fraction(ExtraNs(*this), expected_ns); }
std::optional<double> TimeChange::Noise() const {
  return Fraction(static_cast<double>(noise_ns), expected_ns);
}

bool FunctionChange::changed() const { return IsChange(calls.verdict) || IsChange(self.verdict); }

bool Diff::fails() const { return std::ranges::any_of(functions, &FunctionChange::fails); }

Diff Compare(const Profile& before, const Profile& after, const DiffOptions& options) {
  if (!(options.drift >= 0 && options.drift < 1)) throw Error("the drift must be at least 0% and below 100%");
  if (!(options.fail_above.value_or(0) >= 0)) throw Error("the limit of a gate must be at least 0%");
  if (std::ranges::any_of(options.ignore, &std::string::empty)) {
    throw Error("an empty pattern would ignore every function; give a name or a part of one");
  }
  const Matching matching = MatchByName(before, after, options.ignore);
  const NoiseModel noise(before, after, matching, options.drift);
  Diff diff;
  diff.machine_factor = noise.machine_factor();
  diff.notes = NotesOn(before, after);

  const std::array watched = {WatchedBy(before), WatchedBy(after)};
  std::vector<const MatchedFunction*> matched;
  std::vector<bool> steady;
  std::vector<Verdict> calls(matching.functions.size());
  for (uint32_t id = 0; id < matching.functions.size(); ++id) {
    const MatchedFunction& function = matching.functions[id];
    if (!function.ran[0] && !function.ran[1]) continue;
    diff.functions.push_back({.name = function.name,
                              .role = function.role,
                              .ran_before = function.ran[0],
                              .ran_after = function.ran[1],
                              .calls = CompareCalls(function, watched),
                              .self = noise.Judge(function.self, id),
                              .total = noise.Judge(function.total, id)});
    calls[id] = diff.functions.back().calls.verdict;
    matched.push_back(&function);
    steady.push_back(!noise.IsWaiting(function.self, id));
  }
  diff.paths.reserve(matching.paths.size());
  for (const MatchedPath& path : matching.paths) {
    diff.paths.push_back({.name = matching.functions[path.function].name,
                          .parent = path.parent,
                          .total = noise.Judge(path.total, path.function),
                          .calls = calls[path.function]});
  }
  if (options.fail_above) {
    RefuseUndecidableGate(before, after, diff, options.gate);
    ApplyGate(options, matched, steady, diff);
  }
  PutInOrder(diff.functions);
  return diff;
}

}  // namespace flip::analysis
