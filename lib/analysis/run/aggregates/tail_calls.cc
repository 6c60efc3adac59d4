// Marks the totals and counts that a tail call may have made wrong.
//
// The runtime puts a function that ended in a jump above its target wherever it is sure. Elsewhere, as after
// a call through a pointer, it only notes that a function may be missing. That matters if one that has run
// can jump there unseen. Where the stack cannot be unwound at all, any untimed function may be missing.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "analysis/run/aggregates/aggregate.h"

namespace flip::analysis {
namespace {

using CallPair = std::pair<FunctionId, FunctionId>;  // A caller and its callee.

constexpr FunctionId kAnyTarget = kUnknownCode;

// Enough of a set to tell whether it has any member but one.
class FewFunctions {
 public:
  void Add(FunctionId function) {
    has_several_ = has_several_ || (first_ && first_ != function);
    first_ = function;
  }
  [[nodiscard]] bool HasAnyBut(FunctionId function) const {
    return has_several_ || (first_ && first_ != function);
  }

 private:
  std::optional<FunctionId> first_;
  bool has_several_ = false;
};

// What the files say.
struct TailFacts {
  absl::flat_hash_map<CallPair, bool> jumps;     // With whether timing always follows it.
  absl::flat_hash_set<CallPair> doubtful_calls;  // Functions may be missing between the two.
  absl::flat_hash_set<CallPair> assumed_calls;   // Not only those that ended in a jump.
  absl::flat_hash_set<FunctionId> unfollowed;    // Timed calls have jumped to what was not timed.
};

class TailMarker {
 public:
  TailMarker(const Totals& totals, Profile& profile, TailFacts facts)
      : totals_(totals), profile_(profile), facts_(std::move(facts)) {
    // Only the C library calls `main`.
    const auto calls_main = [&](CallPair call) {
      return call.first == kRootFunction && profile.functions[call.second].symbol == "main";
    };
    absl::erase_if(facts_.doubtful_calls, calls_main);
    absl::erase_if(facts_.assumed_calls, calls_main);
    for (const auto& [caller, callee] : facts_.doubtful_calls) {
      doubtful_callers_[callee].Add(caller);
      doubtful_callers_[kAnyTarget].Add(caller);
    }
    for (const auto& [jump, is_followed] : facts_.jumps) {
      const auto [function, target] = jump;
      if (jump.second != kAnyTarget) jumpers_[target].push_back(function);
      if (is_followed && !facts_.unfollowed.contains(function) &&
          !totals.functions[function].has_untimed_calls)
        continue;
      unseen_jumps_.insert(jump);
      unseen_jumpers_[target].Add(function);
    }
    for (const Node& node : profile.nodes) {
      if (facts_.jumps.contains({CallerOf(node), kAnyTarget}))
        jumpers_[node.function].push_back(CallerOf(node));
    }
  }

  void MarkTotals() {
    std::vector<FunctionId> incomplete;
    std::vector<FunctionId> sampled(facts_.unfollowed.begin(), facts_.unfollowed.end());
    for (const auto& [function, target] : unseen_jumps_) {
      if (doubtful_callers_[target].HasAnyBut(function)) incomplete.push_back(function);
    }
    // The callee may have no node to show for it, as a library's under an OpenMP runtime has none.
    for (const FunctionId function : facts_.unfollowed) {
      if (doubtful_callers_[function].HasAnyBut(kAnyTarget)) incomplete.push_back(function);
    }
    for (const Node& node : profile_.nodes) {
      if (node.figures.time != Basis::kMeasured && unseen_jumps_.contains({CallerOf(node), node.function}))
        sampled.push_back(CallerOf(node));
    }
    sampled.insert(sampled.end(), incomplete.begin(), incomplete.end());
    const std::vector<bool> is_incomplete = WithJumpers(std::move(incomplete));
    const std::vector<bool> is_sampled = WithJumpers(std::move(sampled));
    const auto mark = [&](FunctionId function, Figures& figures) {
      figures.total_is_complete = figures.total_is_complete.value_or(true) && !is_incomplete[function];
      if (is_sampled[function] && figures.time == Basis::kMeasured) MakeMixed(function, figures);
    };
    for (FunctionId id = 0; id < profile_.functions.size(); ++id) mark(id, profile_.functions[id].figures);
    for (Node& node : profile_.nodes) mark(node.function, node.figures);
  }

  void MarkCalls() {
    const auto is_in_doubt = [&](CallPair call) {
      return facts_.doubtful_calls.contains(call) && (unseen_jumpers_[call.second].HasAnyBut(call.first) ||
                                                      unseen_jumpers_[kAnyTarget].HasAnyBut(call.first));
    };
    const bool has_untimed_calls = std::ranges::any_of(totals_.functions, &FunctionTotals::has_untimed_calls);
    std::vector<bool> is_below_untimed(profile_.nodes.size());
    for (NodeIndex i = 1; i < profile_.nodes.size(); ++i) {
      Node& node = profile_.nodes[i];
      const FunctionId caller = CallerOf(node);
      Calls& calls = node.figures.calls;
      is_below_untimed[i] = is_below_untimed[node.parent] || totals_.functions[caller].has_untimed_calls;
      const bool is_assumed = has_untimed_calls && facts_.assumed_calls.contains({caller, node.function});
      const bool may_be_jumped_to =
          unseen_jumps_.contains({caller, node.function}) || unseen_jumps_.contains({caller, kAnyTarget});
      const bool may_lack_calls = (is_assumed && is_below_untimed[i]) ||
                                  (may_be_jumped_to && doubtful_callers_[node.function].HasAnyBut(caller));
      node.may_lack_callers = is_assumed || is_in_doubt({caller, node.function});
      if (node.may_lack_callers) {
        const bool is_bound = !may_lack_calls && calls.kind >= Calls::Kind::kAtMost;
        calls = is_bound ? Calls{calls.count, Calls::Kind::kAtMost} : Calls{};
      } else if (may_lack_calls && calls.kind == Calls::Kind::kExact) {
        calls.kind = Calls::Kind::kAtLeast;
      }
    }
  }

 private:
  [[nodiscard]] FunctionId CallerOf(const Node& node) const { return profile_.nodes[node.parent].function; }

  // By function: whether it is one of these, or can end in one.
  std::vector<bool> WithJumpers(std::vector<FunctionId> pending) {
    std::vector<bool> found(profile_.functions.size());
    while (!pending.empty()) {
      const FunctionId function = pending.back();
      pending.pop_back();
      if (found[function]) continue;
      found[function] = true;
      const std::vector<FunctionId>& jumpers = jumpers_[function];
      pending.insert(pending.end(), jumpers.begin(), jumpers.end());
    }
    return found;
  }

  // No sample has moved time there, or it would be mixed already. One may have, though.
  void MakeMixed(FunctionId function, Figures& figures) const {
    Figures unseen = figures;
    unseen.time = unseen.self_time = Basis::kMixed;
    Doubt{.resolution = totals_.functions[function].doubt.resolution}.SetErrors(unseen);
    figures.time = Basis::kMixed;
    figures.total_error_ns = unseen.total_error_ns;
  }

  const Totals& totals_;
  Profile& profile_;
  TailFacts facts_;
  absl::flat_hash_set<CallPair> unseen_jumps_;
  // All by callee or target.
  absl::flat_hash_map<FunctionId, FewFunctions> doubtful_callers_;
  absl::flat_hash_map<FunctionId, FewFunctions> unseen_jumpers_;
  absl::flat_hash_map<FunctionId, std::vector<FunctionId>> jumpers_;
};

class TailCalls final : public Aggregate {
 public:
  using Aggregate::Aggregate;

  void AddProcess(const MappedProcess& process) override {
    for (const format::TailJumpRecord& jump : process.file.tail_jumps) {
      const LocalFunction function = process.functions[jump.function];
      if (function.off) continue;
      const CallPair ends{function.id, process.functions[jump.target].id};
      facts_.jumps.try_emplace(ends, true).first->second &= jump.followed != 0;
    }
  }

  void AddThread(const MappedProcess& process, const format::Thread& thread,
                 const ThreadTree& tree) override {
    is_known_ = is_known_ || !thread.tail_nodes.empty();
    for (const format::TailNodeRecord& note : thread.tail_nodes) {
      const LocalFunction function = process.functions[thread.nodes[note.node].function];
      if (note.has_unfollowed != 0) facts_.unfollowed.insert(function.id);
      // A record without figures of its own leads to its caller.
      const ThreadNode& node = tree.nodes[tree.node_of_record[note.node]];
      const FunctionId caller =
          node.function == function.id ? tree.nodes[node.parent].function : node.function;
      const bool is_start_up = caller == kRootFunction && !function.has_sleds;
      if (note.may_lack_callers != 0 && !is_start_up) facts_.doubtful_calls.insert({caller, function.id});
      if (note.is_assumed != 0) facts_.assumed_calls.insert({caller, function.id});
    }
  }

  void Finish(std::span<const FunctionId> new_ids) override {
    if (!is_known_) return;
    const auto renumbered = [&](CallPair pair) {
      return CallPair{new_ids[pair.first], new_ids[pair.second]};
    };
    TailFacts facts;
    for (const auto& [jump, is_followed] : facts_.jumps) facts.jumps.emplace(renumbered(jump), is_followed);
    for (const CallPair& call : facts_.doubtful_calls) facts.doubtful_calls.insert(renumbered(call));
    for (const CallPair& call : facts_.assumed_calls) facts.assumed_calls.insert(renumbered(call));
    for (const FunctionId function : facts_.unfollowed) facts.unfollowed.insert(new_ids[function]);
    TailMarker marker(totals_, profile_, std::move(facts));
    marker.MarkTotals();
    marker.MarkCalls();
  }

 private:
  TailFacts facts_;
  bool is_known_ = false;  // An older FLIP left every tail call out of its caller's total.
};

}  // namespace

std::unique_ptr<Aggregate> MakeTailCalls(Totals& totals) { return std::make_unique<TailCalls>(totals); }

}  // namespace flip::analysis
