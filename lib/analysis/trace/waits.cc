#include "analysis/trace/waits.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>
#include <utility>

#include "analysis/run/names/mpi_names.h"
#include "analysis/trace/arrivals.h"
#include "analysis/trace/call_paths.h"
#include "analysis/trace/causes.h"
#include "analysis/trace/job_trace.h"
#include "base/error.h"

namespace flip::analysis {
namespace {

using format::Event;

// One MPI call, which may complete many operations.
struct Call {
  PathId path = 0;
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  std::array<const Arrival*, kWaitKinds> latest{};  // By kind.
  bool has_unmatched = false;
};

auto KeyOf(const Wait& wait) {
  return std::tuple(wait.kind, wait.path, wait.rank, wait.cause_path, wait.cause_rank);
}

// These return whatever other ranks do, so an arrival during one is chance.
std::vector<bool> FunctionsThatNeverWait(const Profile& profile) {
  std::vector<bool> never(profile.functions.size());
  for (FunctionId id = 0; id < never.size(); ++id) {
    if (profile.functions[id].role != format::Role::kMpi) continue;
    const std::string name = MpiNameInC(profile.functions[id].symbol);
    never[id] = name.starts_with("MPI_Test") || name.starts_with("MPI_Bsend") || name == "MPI_Improbe" ||
                name == "MPI_Request_free";
  }
  return never;
}

class WaitFinder {
 public:
  WaitFinder(const Profile& profile, const Arrivals& arrivals, CallPaths& paths, Waits& result)
      : never_waits_(FunctionsThatNeverWait(profile)), arrivals_(arrivals), paths_(paths), result_(result) {}

  void AddThread(const TracedProcess& process, size_t thread) {
    ThreadPaths paths(process, thread, paths_);
    std::optional<Call> call;
    format::EventCursor cursor(process.trace, thread);
    while (const Event* event = cursor.Next()) {
      CountLoss(*event, result_.coverage);
      if (call && !format::IsMpiEvent(event->kind)) AddCall(*std::exchange(call, {}), *process.rank);
      if (!Completes(*event) || never_waits_[process.FunctionAt(thread, event->node)]) continue;
      if (!call) call = Call{.path = paths.At(event->node), .begin_ns = event->call_begin_ns};
      call->end_ns = event->time_ns;
      AddOperation(FindCause(*event, process, arrivals_), *call);
    }
  }

  void Finish() && {
    result_.waits.reserve(sums_.size());
    for (const auto& [key, wait] : sums_) result_.waits.push_back(wait);
    std::ranges::sort(result_.waits, [](const Wait& a, const Wait& b) {
      return a.ns != b.ns ? a.ns > b.ns : KeyOf(a) < KeyOf(b);
    });
  }

 private:
  void AddOperation(const Cause& cause, Call& call) {
    OperationCounts& counts = result_.operations;
    if (cause.state == Cause::State::kNeighborhood) {
      ++counts.neighborhood;
    } else if (cause.state == Cause::State::kUnmatched) {
      ++counts.unmatched;
      call.has_unmatched = true;
    } else {
      ++counts.matched;
    }
    if (cause.arrival == nullptr) return;
    if (cause.arrival->ns > call.end_ns) {
      ++counts.reversed;
      counts.most_reversed_ns = std::max(counts.most_reversed_ns, cause.arrival->ns - call.end_ns);
    }
    const Arrival*& latest = call.latest.at(static_cast<size_t>(cause.kind));
    if (latest == nullptr || cause.arrival->ns > latest->ns) latest = cause.arrival;
  }

  void AddCall(const Call& call, uint32_t rank) {
    AddSaturating(result_.analyzed_ns, call.end_ns - call.begin_ns);
    uint64_t explained_ns = call.begin_ns;
    for (size_t kind = 0; kind < kWaitKinds; ++kind) {
      const Arrival* cause = call.latest.at(kind);
      const uint64_t until_ns = cause == nullptr ? 0 : std::min(cause->ns, call.end_ns);
      if (until_ns <= explained_ns) continue;
      const Wait wait{.kind = static_cast<WaitKind>(kind),
                      .path = call.path,
                      .rank = rank,
                      .cause_path = cause->path,
                      .cause_rank = cause->rank};
      Wait& sum = sums_.try_emplace(KeyOf(wait), wait).first->second;
      ++sum.calls;
      for (uint64_t* ns : {&sum.ns, &result_.ns, &result_.ns_by_kind.at(kind)})
        AddSaturating(*ns, until_ns - explained_ns);
      sum.longest_ns = std::max(sum.longest_ns, until_ns - explained_ns);
      explained_ns = until_ns;
    }
    if (call.has_unmatched) AddSaturating(result_.operations.unmatched_ns, call.end_ns - explained_ns);
  }

  std::vector<bool> never_waits_;  // By function.
  const Arrivals& arrivals_;
  CallPaths& paths_;
  Waits& result_;
  absl::flat_hash_map<decltype(KeyOf({})), Wait> sums_;
};

}  // namespace

Waits FindWaits(const std::string& path, const Profile& profile, const Progress& progress) {
  const JobTrace trace(path, profile);
  if (std::ranges::none_of(profile.processes,
                           [](const Process& process) { return process.mpi_state.has_value(); })) {
    throw Error(path + " has no ranks of MPI that could wait; run `mpirun flip run --trace -- PROGRAM`");
  }
  Waits result;
  result.coverage = trace.coverage();
  size_t done = 0;
  const auto for_each_rank = [&](const std::function<void(const TracedProcess&)>& visit) {
    trace.ForEachProcess([&](const TracedProcess& process) {
      if (process.rank && process.file.mpi) visit(process);
      if (progress) progress(++done, 2 * result.coverage.processes);
    });
  };

  CallPaths paths;
  Arrivals arrivals;
  for_each_rank([&](const TracedProcess& process) { arrivals.Add(process, paths); });
  arrivals.Sort();
  WaitFinder finder(profile, arrivals, paths, result);
  for_each_rank([&](const TracedProcess& process) {
    for (size_t thread = 0; thread < process.summary().threads.size(); ++thread)
      finder.AddThread(process, thread);
  });
  std::move(finder).Finish();
  result.paths = std::move(paths).Take();
  uint64_t& other_ns = result.other_mpi_ns = profile.TimeIn(format::Role::kMpi);
  other_ns -= std::min(other_ns, result.analyzed_ns);
  for (const Process& process : profile.processes) other_ns -= std::min(other_ns, process.mpi_setup_ns);
  return result;
}

}  // namespace flip::analysis
