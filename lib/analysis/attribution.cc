#include "analysis/attribution.h"

#include <algorithm>
#include <cmath>

#include "analysis/profile.h"

namespace flip::analysis {
namespace {

struct Pool {
  uint64_t samples = 0;
  uint64_t weight_ns = 0;
  uint64_t shared_ns = 0;
  uint64_t weight_so_far_ns = 0;

  // Rounding the running total, and not each share, makes the shares add up to shared_ns.
  [[nodiscard]] uint64_t SharedSoFar() const {
    if (weight_ns == 0) return 0;
    return static_cast<uint64_t>(static_cast<__uint128_t>(shared_ns) * weight_so_far_ns / weight_ns);
  }
};

// Samples follow CPU time and timings wall time. Chance alone parts the two by about 1/sqrt(n), so a gap of
// four times that, with more room for very few samples, is taken for blocking.
bool WasBlocked(uint64_t self_ns, const Pool& pool) {
  const auto n = static_cast<double>(std::max<uint64_t>(pool.samples, 1));
  return static_cast<double>(self_ns) > static_cast<double>(pool.weight_ns) * (1 + 4 / std::sqrt(n) + 4 / n);
}

}  // namespace

std::vector<Share> ShareOutTime(const format::Thread& thread) {
  std::vector<Pool> pools(thread.timings.size());
  for (const format::SampleRecord& sample : thread.samples) {
    AddSaturating(pools[sample.timing].samples, sample.samples);
    AddSaturating(pools[sample.timing].weight_ns, sample.weight_ns);
  }

  std::vector<Share> shares;
  shares.reserve(thread.timings.size() + thread.samples.size());
  for (size_t i = 0; i < pools.size(); ++i) {
    const format::TimingRecord& timing = thread.timings[i];
    Pool& pool = pools[i];
    const auto self_ns = static_cast<uint64_t>(std::max<int64_t>(timing.self_ns, 0));
    pool.shared_ns = WasBlocked(self_ns, pool) ? pool.weight_ns : self_ns;
    if (self_ns > pool.shared_ns) {
      shares.push_back({.from = timing.place, .to = timing.place, .ns = self_ns - pool.shared_ns});
    }
  }
  for (const format::SampleRecord& sample : thread.samples) {
    Pool& pool = pools[sample.timing];
    const uint64_t before = pool.SharedSoFar();
    AddSaturating(pool.weight_so_far_ns, sample.weight_ns);
    const uint64_t ns = pool.SharedSoFar() - before;
    if (ns == 0 && sample.samples == 0) continue;
    shares.push_back({.from = thread.timings[sample.timing].place,
                      .to = sample.place,
                      .ns = ns,
                      .samples = sample.samples});
  }
  return shares;
}

}  // namespace flip::analysis
