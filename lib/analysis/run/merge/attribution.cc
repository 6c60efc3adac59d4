#include "analysis/run/merge/attribution.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace flip::analysis {
namespace {

struct Pool {
  uint64_t samples = 0;
  uint64_t weight_ns = 0;
  uint64_t shared_ns = 0;
  uint64_t weight_so_far_ns = 0;

  [[nodiscard]] uint64_t excess_ns() const { return shared_ns - std::min(shared_ns, weight_ns); }

  // Rounding the running total, and not each share, makes the shares add up to shared_ns.
  [[nodiscard]] uint64_t SharedSoFar() const {
    if (weight_ns == 0) return 0;
    return static_cast<uint64_t>(static_cast<__uint128_t>(shared_ns) * weight_so_far_ns / weight_ns);
  }
};

uint64_t SelfNs(const format::TimingRecord& timing) { return std::max<int64_t>(timing.self_ns, 0); }

// Timings include the time that a thread was blocked, and samples do not, so the difference of their sums is
// the thread's blocked time. For a single timing the two also differ by chance, by about sqrt(n) samples. So
// the blocked time is given first to the timings whose excess is least likely to be chance.
void HoldBackBlockedTime(std::vector<Pool>& pools) {
  Pool all;
  for (const Pool& pool : pools) {
    AddSaturating(all.samples, pool.samples);
    AddSaturating(all.weight_ns, pool.weight_ns);
    AddSaturating(all.shared_ns, pool.shared_ns);
  }
  uint64_t blocked_ns = all.excess_ns();
  // Two samples' worth may be just the time since the last sample.
  if (all.samples == 0 || blocked_ns / 2 <= all.weight_ns / all.samples) return;

  std::vector<std::pair<double, Pool*>> by_significance;
  uint64_t excess_ns = 0;
  for (Pool& pool : pools) {
    // A timing without samples keeps its time anyway, and matters here only if it has clearly waited.
    if (pool.excess_ns() <= (pool.samples > 0 ? 0 : all.weight_ns / all.samples)) continue;
    AddSaturating(excess_ns, pool.excess_ns());
    by_significance.emplace_back(
        -static_cast<double>(pool.excess_ns()) / std::sqrt(static_cast<double>(pool.samples) + 1), &pool);
  }
  // The order matters only if the blocked time runs out.
  if (excess_ns >= blocked_ns) std::ranges::sort(by_significance);
  for (const auto& [falling_significance, pool] : by_significance) {
    const uint64_t held_ns = std::min(blocked_ns, pool->excess_ns());
    pool->shared_ns -= held_ns;
    blocked_ns -= held_ns;
  }
}

}  // namespace

std::vector<Share> ShareOutTime(const format::Thread& thread) {
  std::vector<Pool> pools(thread.timings.size());
  for (const format::SampleRecord& sample : thread.samples) {
    AddSaturating(pools[sample.timing].samples, sample.samples);
    AddSaturating(pools[sample.timing].weight_ns, sample.weight_ns);
  }

  for (size_t i = 0; i < pools.size(); ++i) pools[i].shared_ns = SelfNs(thread.timings[i]);
  HoldBackBlockedTime(pools);

  std::vector<Share> shares;
  shares.reserve(thread.timings.size() + thread.samples.size());
  for (size_t i = 0; i < pools.size(); ++i) {
    const format::TimingRecord& timing = thread.timings[i];
    Pool& pool = pools[i];
    const uint64_t self_ns = SelfNs(timing);
    if (pool.weight_ns == 0) pool.shared_ns = 0;
    if (self_ns > pool.shared_ns) {
      shares.push_back(
          {.from = timing.node, .to = timing.node, .amounts = {.self_ns = self_ns - pool.shared_ns}});
    }
  }
  for (const format::SampleRecord& sample : thread.samples) {
    Pool& pool = pools[sample.timing];
    const uint64_t before = pool.SharedSoFar();
    AddSaturating(pool.weight_so_far_ns, sample.weight_ns);
    const uint64_t ns = pool.SharedSoFar() - before;
    if (ns == 0 && sample.samples == 0) continue;
    shares.push_back(
        {.from = thread.timings[sample.timing].node,
         .to = sample.node,
         .amounts = {.samples = sample.samples, .sampled_cpu_ns = sample.cpu_ns, .self_ns = ns}});
  }
  return shares;
}

uint64_t ProgramNs(const format::ThreadRecord& thread) {
  uint64_t ns = thread.cpu_ns;
  for (const uint64_t part : {thread.calls_ns, thread.control_ns, thread.sampling_ns})
    ns -= std::min(ns, part);
  return ns;
}

}  // namespace flip::analysis
