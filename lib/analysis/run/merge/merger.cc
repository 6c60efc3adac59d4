#include "analysis/run/merge/merger.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/error.h"

namespace flip::analysis {
namespace {

using format::Tier;

// A large tree's table misses the cache on every lookup, unless it is asked this far ahead.
constexpr size_t kPrefetchNodes = 16;

// A function that is off in one process still shows what the others saw of it.
Tier LessTelling(Tier a, Tier b) {
  constexpr std::array kOrder = {Tier::kSampled, Tier::kCounted, Tier::kTimed, Tier::kOff};
  return *std::ranges::find_if(kOrder, [&](Tier tier) { return tier == a || tier == b; });
}

Process Describe(const format::ProcessFile& file, std::optional<uint32_t> rank) {
  const format::ProcessRecord& record = file.record;
  const absl::string_view words = absl::StripSuffix(file.command_line, absl::string_view("\0", 1));
  return {
      .start_unix_ns = record.start_unix_ns,
      .host = file.host,
      .pid = record.pid,
      .wall_ns = record.wall_ns,
      .command = absl::StrSplit(words.empty() ? file.program : words, '\0'),
      .engine = file.engine,
      .clock = file.clock,
      .target = record.target < 0 ? std::nullopt : std::optional(record.target),
      .ending = record.ending,
      .signal = record.ending == format::Ending::kSignal ? record.signal : 0,
      .stacks = {},
      .rank = rank,
      .mpi_state = {},
      .max_resident_bytes = file.usage ? std::optional(file.usage->max_resident_bytes) : std::nullopt,
      .unrecorded = file.unrecorded,
      .parent_pid = record.parent_pid,
      .stepped_aside = file.restraint.stepped_aside != 0,
      .has_times = file.restraint.has_no_times == 0,
  };
}

}  // namespace

class Merger::ProcessMerger {
 public:
  ProcessMerger(Merger& merger, const format::ProcessFile& file, std::optional<uint32_t> rank)
      : merger_(merger),
        totals_(merger.totals_),
        profile_(totals_.profile),
        file_(file),
        functions_(file, merger.index_),
        process_{file, rank, functions_} {}

  void Merge() && {
    profile_.processes.push_back(Describe(file_, process_.rank));
    AddSymbols();
    for (const auto& aggregate : merger_.aggregates_) aggregate->AddProcess(process_);
    for (const format::PhaseRecord& phase : file_.phases) AddIterations(phase);
    for (const format::Thread& thread : file_.threads) AddThread(thread);
    for (const format::FunctionRecord& record : file_.functions) AddCalls(record);

    totals_.functions.resize(merger_.index_.size());
    AddSaturating(profile_.overhead.startup_ns, file_.record.startup_ns);
    AddSaturating(profile_.overhead.writing_ns, file_.record.writing_ns);
    for (const format::Warning& warning : file_.warnings) {
      AddSaturating(totals_.warnings[warning.message], warning.record.occurrences);
    }
  }

 private:
  FunctionTotals& TotalsOf(FunctionId id) {
    if (id >= totals_.functions.size()) totals_.functions.resize(merger_.index_.size());
    return totals_.functions[id];
  }

  LocalCalls& CallsOf(FunctionId id) {
    if (id >= merger_.calls_.size()) merger_.calls_.resize(merger_.index_.size());
    LocalCalls& calls = merger_.calls_[id];
    if (calls.process != profile_.processes.size()) calls = {.process = profile_.processes.size()};
    return calls;
  }

  void AddSymbols() {
    for (const format::Symbol& symbol : file_.symbols) {
      const LocalFunction function = functions_[symbol.record.function];
      FunctionTotals& sums = TotalsOf(function.id);
      // A region is known by its first symbol, and has no aliases.
      if (IsRegion(sums.role)) continue;
      int& weight = sums.symbols[symbol.name];
      weight =
          std::max(weight, (symbol.record.has_no_size == 0 ? 2 : 0) + (symbol.record.global != 0 ? 1 : 0));
      if (function.role()) sums.role = function.role();
    }
  }

  void AddIterations(const format::PhaseRecord& phase) {
    if (phase.iterations == 0) return;
    std::optional<Iterations>& sums = TotalsOf(functions_[phase.function].id).iterations;
    if (!sums) sums = Iterations{.min_ns = phase.min_ns};
    AddSaturating(sums->count, phase.iterations);
    AddSaturating(sums->total_ns, phase.total_ns);
    sums->min_ns = std::min(sums->min_ns, phase.min_ns);
    sums->max_ns = std::max(sums->max_ns, phase.max_ns);
  }

  void AddThread(const format::Thread& thread) {
    AddCosts(thread.record);
    const ThreadTree tree = process_.TreeOf(thread);
    const std::vector<NodeIndex> merged = AddNodes(tree);
    AddTimes(tree, merged);
    AddDoubts(thread, tree, merged);
    totals_.knows_states = totals_.knows_states || thread.states;
    for (const format::CountRecord& count : thread.counts) {
      AddSaturating(CallsOf(functions_[count.function].id).counted, count.calls);
    }
    if (process_.rank) merger_.rank_sums_.Add(thread, tree, functions_);
    for (const auto& aggregate : merger_.aggregates_) aggregate->AddThread(process_, thread, tree);
  }

  void AddCosts(const format::ThreadRecord& thread) {
    AddSaturating(profile_.threads, thread.threads);
    AddSaturating(profile_.lost_events, thread.lost_events);
    lost_events_ = lost_events_ || thread.lost_events > 0;
    Overhead& overhead = profile_.overhead;
    AddSaturating(overhead.calls_ns, thread.calls_ns);
    AddSaturating(overhead.control_ns, thread.control_ns);
    AddSaturating(overhead.sampling_ns, thread.sampling_ns);
    AddSaturating(overhead.program_ns, ProgramNs(thread));
  }

  // Returns where each of the thread's nodes lies in the merged tree.
  std::vector<NodeIndex> AddNodes(const ThreadTree& tree) {
    if (totals_.nodes.size() == 1) {
      totals_.nodes.reserve(tree.nodes.size());
      merger_.node_indices_.reserve(tree.nodes.size());
    }
    std::vector<NodeIndex> merged(tree.nodes.size());
    for (size_t i = 1; i < merged.size(); ++i) {
      if (i + kPrefetchNodes < merged.size()) {
        const ThreadNode& later = tree.nodes[i + kPrefetchNodes];
        merger_.node_indices_.prefetch({merged[later.parent], later.function});
      }
      const ThreadNode& node = tree.nodes[i];
      merged[i] = merger_.InternNode(merged[node.parent], node.function);
      NodeTotals& sums = totals_.nodes[merged[i]];
      sums.recursive |= node.recursive;
      if (!node.timed) continue;
      sums.timed = true;
      AddSaturating(sums.amounts.timed_calls, node.timed_calls);
      AddSaturating(CallsOf(node.function).timed, node.timed_calls);
    }
    return merged;
  }

  void AddTimes(const ThreadTree& tree, const std::vector<NodeIndex>& merged) {
    for (const Share& share : tree.shares) {
      // Every other sum of times is part of this one.
      if (__builtin_add_overflow(totals_.total_ns, share.amounts.self_ns, &totals_.total_ns)) {
        throw Error("the threads' times add up to over 584 years; report on fewer process files at once");
      }
      NodeTotals& from = totals_.nodes[merged[share.from]];
      NodeTotals& to = totals_.nodes[merged[share.to]];
      to.amounts.Add(share.amounts);
      if (share.kind == Share::Kind::kSuspended) continue;
      from.doubt.clocked_ns += share.amounts.self_ns;
      TotalsOf(from.function).doubt.clocked_ns += share.amounts.self_ns;
      if (&from != &to) from.self_is_shared = to.self_is_shared = true;
      if (from.function == to.function) continue;
      TotalsOf(from.function).self_is_shared = true;
      TotalsOf(to.function).self_is_shared = true;
    }
  }

  void AddDoubts(const format::Thread& thread, const ThreadTree& tree, const std::vector<NodeIndex>& merged) {
    const ThreadDoubts doubts = DoubtsOf(tree);
    for (const auto& [node, doubt] : doubts.nodes) totals_.nodes[merged[node]].doubt.Add(doubt);
    for (const auto& [function, doubt] : doubts.functions) TotalsOf(function).doubt.Add(doubt);

    uint64_t calls = 0;
    uint64_t timed_calls =
        thread.record.running;  // A snapshot may catch one between its count and its timing.
    for (const format::CountRecord& count : thread.counts) AddSaturating(calls, count.calls);
    for (const ThreadNode& node : tree.nodes) AddSaturating(timed_calls, node.timed_calls);
    const Doubt of_thread{.resolution = ResolutionOf(thread), .beside_untimed_calls = calls > timed_calls};
    for (const ThreadNode& node : tree.nodes) TotalsOf(node.function).doubt.Add(of_thread);
    for (const format::CountRecord& count : thread.counts)
      TotalsOf(functions_[count.function].id).doubt.Add(of_thread);
  }

  void AddCalls(const format::FunctionRecord& record) {
    const FunctionId id = functions_[record.function].id;
    const LocalCalls calls = std::exchange(CallsOf(id), {});
    FunctionTotals& sums = TotalsOf(id);
    sums.tier = LessTelling(sums.tier.value_or(record.tier), record.tier);
    sums.has_times |= file_.restraint.has_no_times == 0;
    AddSaturating(sums.tier_changes, record.tier_changes);
    // A snapshot reads counts and timings at different moments, so either may be slightly ahead.
    AddSaturating(sums.calls, std::max(calls.counted, calls.timed));
    const bool always_timed = record.tier == Tier::kTimed && record.tier_changes == 0 && !lost_events_;
    sums.has_untimed_calls |= calls.counted > calls.timed && !always_timed;
    sums.calls_are_lower_bound |= record.calls_are_lower_bound != 0 || record.tier == Tier::kOff;
  }

  Merger& merger_;
  Totals& totals_;
  Profile& profile_;
  const format::ProcessFile& file_;
  LocalFunctions functions_;
  MappedProcess process_;
  bool lost_events_ = false;
};

Merger::Merger() {
  for (const auto make : kAggregates) aggregates_.push_back(make(totals_));
}

void Merger::Add(const format::ProcessFile& file, std::optional<uint32_t> rank) {
  if (rank != rank_) EndRank();
  rank_ = rank;
  ProcessMerger(*this, file, rank).Merge();
}

void Merger::EndRank() {
  if (!rank_) return;
  const std::vector<LocalFigures> functions = rank_sums_.Take();
  for (const auto& aggregate : aggregates_) aggregate->EndRank(*rank_, functions);
}

Profile Merger::Finish() && {
  EndRank();
  std::move(index_).Describe(totals_);
  const std::vector<FunctionId> new_ids = Summarize(totals_);
  for (const auto& aggregate : aggregates_) aggregate->Finish(new_ids);
  return std::move(totals_.profile);
}

NodeIndex Merger::InternNode(NodeIndex parent, FunctionId function) {
  const auto [entry, is_new] = node_indices_.try_emplace({parent, function}, totals_.nodes.size());
  if (is_new) totals_.nodes.push_back({.function = function, .parent = parent});
  return entry->second;
}

}  // namespace flip::analysis
