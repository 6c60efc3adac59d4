#include "runtime/budget/policy.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace flip::runtime {
namespace {

using format::Tier;

// Patching one function, and adding its first call paths.
constexpr double kPromotionNs = 10'000;
// Until it has cost this much, a function is cheaper to leave timed than to patch.
constexpr double kWorthDemotingNs = 3'000;
// A call that reads metrics costs that much alone, and demoting it would cut a long call's counts short.
constexpr double kCallsWorthDemoting = 10;
// Giving up a function's exact count cannot be undone, so a short burst is not reason enough.
constexpr double kWorthUnpatchingNs = 100'000;

// Preferred functions and long calls keep these shares of the earnings even in debt, as while start-up is
// being paid off.
constexpr double kPreferredShare = 0.5;
constexpr double kLongCallsShare = 0.6;

// Each demotion doubles the wait, which settles functions that are called in bursts.
constexpr uint64_t kFirstHoldNs = 20'000'000;
constexpr uint8_t kMaxHoldDoublings = 7;

double Cost(uint64_t calls, double call_ns) { return static_cast<double>(calls) * call_ns; }

// The time of one call, raised for a timed function so that two near equals do not keep trading places.
double Worth(const Candidate& candidate) {
  const double call_ns =
      static_cast<double>(candidate.sampled_ns) / static_cast<double>(candidate.total_calls);
  const double worth = candidate.has_own_time && !candidate.wants_only_time ? 2 * call_ns : call_ns;
  return candidate.tier == Tier::kTimed ? 1.5 * worth : worth;
}

// Other threads' samples make a call seem longer, so with many threads only the allowance limits timing.
bool IsBrief(const Candidate& candidate, double target, double timed_ns) {
  return candidate.wants_only_time && Worth(candidate) * target < timed_ns;
}

// Start-up can take seconds to pay off, and a kernel with dear calls would go without its events meanwhile.
bool IsLong(const Candidate& candidate, double target, double timed_ns) {
  constexpr double kShareOfTarget = 0.25;
  return !candidate.wants_only_time && Worth(candidate) * target * kShareOfTarget >= timed_ns;
}

// Exact counts come before any timing. Returns their cost.
double KeepAffordableCounts(std::span<Candidate> candidates, double allowance_ns, double counted_ns) {
  std::ranges::sort(candidates, {}, &Candidate::window_calls);
  double spent_ns = 0;
  for (Candidate& candidate : candidates) {
    const double cost_ns = Cost(candidate.window_calls, counted_ns);
    if (spent_ns + cost_ns > allowance_ns && Cost(candidate.total_calls, counted_ns) > kWorthUnpatchingNs) {
      candidate.tier = Tier::kSampled;
    } else {
      spent_ns += cost_ns;
    }
  }
  return spent_ns;
}

void Demote(Candidate& candidate, uint64_t now_ns) {
  candidate.tier = Tier::kCounted;
  candidate.counted_until_ns = now_ns + (kFirstHoldNs << candidate.demotions);
  candidate.demotions = std::min<uint8_t>(candidate.demotions + 1, kMaxHoldDoublings);
}

}  // namespace

void ChooseTiers(std::span<Candidate> candidates, const Allowance& allowance, const CallCosts& costs,
                 const PlanningTime& time) {
  double spent_ns =
      costs.counted_ns > 0 ? KeepAffordableCounts(candidates, allowance.count_ns, costs.counted_ns) : 0;
  const double worth_demoting_ns = std::max(kWorthDemotingNs, kCallsWorthDemoting * costs.timed_ns);

  std::ranges::sort(candidates, std::greater(), [](const Candidate& candidate) {
    return std::pair(candidate.preferred, Worth(candidate));
  });
  double brief_ns = 0;
  for (Candidate& candidate : candidates) {
    const double timed_ns = costs.timed_ns + (candidate.is_label ? costs.label_extra_ns : 0);
    const double call_ns = timed_ns - costs.counted_ns + allowance.growth_ns_per_call;
    const double cost_ns = Cost(candidate.window_calls, call_ns);
    const bool is_brief = IsBrief(candidate, allowance.target, timed_ns);
    const bool is_long = IsLong(candidate, allowance.target, timed_ns);
    const double assured_ns = allowance.count_ns * (candidate.preferred ? kPreferredShare
                                                    : is_long           ? kLongCallsShare
                                                                        : 0);
    const double assured_to_newcomers_ns = assured_ns * (candidate.preferred ? 0.5 : 0.9);
    const bool affordable = spent_ns + cost_ns <= std::max(allowance.keep_ns, assured_ns) &&
                            (!is_brief || brief_ns + cost_ns <= allowance.brief_ns);
    if (candidate.tier == Tier::kTimed) {
      if (affordable || Cost(candidate.total_calls, call_ns) < worth_demoting_ns) {
        spent_ns += cost_ns;
      } else {
        Demote(candidate, time.now_ns);
      }
    } else if (candidate.tier == Tier::kCounted && allowance.promote_ns > 0) {
      if (!affordable) {
        candidate.counted_until_ns =
            std::max(candidate.counted_until_ns, time.now_ns + time.window_ns * 5 / 2);
      } else if (time.now_ns >= candidate.counted_until_ns &&
                 spent_ns + cost_ns + kPromotionNs <=
                     std::max(allowance.promote_ns, assured_to_newcomers_ns)) {
        candidate.tier = Tier::kTimed;
        spent_ns += cost_ns + kPromotionNs;
      }
    }
    if (is_brief && candidate.tier == Tier::kTimed) brief_ns += cost_ns;
  }
}

}  // namespace flip::runtime
