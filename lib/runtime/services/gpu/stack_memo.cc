#include "runtime/services/gpu/stack_memo.h"

#include <algorithm>
#include <span>

namespace flip::runtime::gpu {

void StackMemo::Remember(uint64_t key, const Recorder& recorder, const Registers& caller, Site& site) {
  constexpr size_t kMaxChecks = 1024;
  if (used_checks_ + kMaxChecks >= checks_.size()) {
    std::ranges::fill(entries_, Entry{});
    used_checks_ = 0;
  }
  PathCheck* checks = &checks_[used_checks_];
  Trail trail(caller.sp, {checks, kMaxChecks});
  const Stack stack = recorder.unwinder().Walk(
      {.registers = caller, .pc_is_return_address = true, .own_stack = recorder.stack(), .trail = &trail});
  // Where a walk has got lost on a stack of unknown size, its last words may lie beyond that.
  const bool is_in_one_stack = stack.complete() || (recorder.stack().Contains(caller.sp) &&
                                                    recorder.stack().Contains(trail.highest_address()));
  if (!trail.is_whole() || !is_in_one_stack || stack.end == Stack::End::kTooDeep) return;
  checks[trail.size()] = {0, PathCheck::Kind::kEnd, trail.size()};
  used_checks_ += trail.size() + 1;

  const std::span<Entry> ways = std::span(entries_).subspan(key % kSets, kWays);
  const auto free = std::ranges::find(ways, nullptr, &Entry::site);
  (free != ways.end() ? *free : ways[Scatter(evictions_++) % kWays]) = {key, &site, checks};
}

}  // namespace flip::runtime::gpu
