#include "runtime/services/gpu/pace.h"

#include <algorithm>

namespace flip::runtime::gpu {
namespace {

// The rest of the target pays for counting the launches, and for the host's profile.
constexpr double kShareOfTarget = 0.2;
constexpr uint32_t kBurstRecords = 20;
// So a short program is timed in full.
constexpr double kOpeningNs = 2e6;
constexpr double kMostSavedNs = 4e6;
constexpr double kMostOwedNs = 2e6;
constexpr double kSurplusBursts = 4;

// A launch that was not chosen at random stands for others only if no better one does. A site's first is
// often slower than the rest.
constexpr double kUnsampledWeight = 1e-6;
constexpr double kFirstWeight = 1e-12;

// Without earnings, look again after so many launches: the target can change.
constexpr int64_t kGapWithoutEarnings = 4096;

}  // namespace

double Pace::BurstNs() const {
  return costs_.burst_ns + static_cast<double>(kBurstRecords) * costs_.record_ns;
}

void Pace::Earn(uint64_t now_ns, double rate) {
  if (!balance_ns_) {
    balance_ns_ = rate > 0 ? kOpeningNs : 0;
    earned_until_ns_ = cycle_begin_ns_ = random_ = now_ns;
  }
  now_ns = std::max(now_ns, earned_until_ns_);
  const double balance_ns = *balance_ns_ + rate * static_cast<double>(now_ns - earned_until_ns_);
  balance_ns_ = std::min(balance_ns, kMostSavedNs);
  earned_until_ns_ = now_ns;
}

// The gap is as long as it takes to earn the next burst, at the latest rate of launches.
void Pace::BeginGap(uint64_t now_ns, double rate) {
  const double debt_ns = std::clamp(-balance_ns_.value_or(0), -BurstNs() / 2, 2 * BurstNs());
  const double records_per_ns = static_cast<double>(cycle_records_) /
                                static_cast<double>(std::max(now_ns, cycle_begin_ns_ + 1) - cycle_begin_ns_);
  const double mean = std::max((BurstNs() + debt_ns) / rate * records_per_ns, 2.0);
  random_ = random_ * 6364136223846793005 + 1442695040888963407;
  const auto gap = static_cast<int64_t>(mean * (0.5 + static_cast<double>(random_ >> 32) * 0x1p-32));
  gap_left_ = gap;
  burst_left_ = kBurstRecords;
  burst_weight_ = mean / kBurstRecords;
  latest_sampled_burst_ = ++bursts_;
  cycle_begin_ns_ = now_ns;
  cycle_records_ = gap;
}

Pace::Choice Pace::Pay(double weight, uint32_t records, bool is_alone) {
  const uint64_t cost_ns = uint64_t{records} * costs_.record_ns + (is_alone ? costs_.burst_ns : 0);
  balance_ns_ = balance_ns_.value_or(0) - static_cast<double>(cost_ns);
  cycle_records_ += records;
  return {weight, weight > kUnsampledWeight ? latest_sampled_burst_ : ++bursts_, cost_ns};
}

std::optional<Pace::Choice> Pace::Choose(Wish wish, uint32_t records, uint64_t now_ns,
                                         std::optional<double> target) {
  const double unsampled_weight = wish == Wish::kFirst ? kFirstWeight : kUnsampledWeight;
  if (!target) {
    gap_left_ = 0;
    return Choice{unsampled_weight, ++bursts_, uint64_t{records} * costs_.record_ns};
  }
  const double rate = *target * kShareOfTarget;
  Earn(now_ns, rate);
  const double balance_ns = balance_ns_.value_or(0);
  const double surplus_ns = kSurplusBursts * BurstNs();
  const bool had_surplus = has_surplus_;
  has_surplus_ = rate > 0 && balance_ns > (had_surplus ? 0 : surplus_ns);

  std::optional<Choice> choice;
  if (has_surplus_) {
    choice = Pay(unsampled_weight, records, !had_surplus);
  } else if (wish == Wish::kFirst || (wish == Wish::kIfAffordable && rate > 0 && balance_ns > -kMostOwedNs)) {
    choice = Pay(unsampled_weight, records, gap_left_ > 0);
  } else if (rate == 0) {
    gap_left_ = kGapWithoutEarnings;
  } else {
    if (gap_left_ <= 0 && burst_left_ <= 0) BeginGap(now_ns, rate);
    if (gap_left_ > 0) {
      gap_left_ -= records;
    } else {
      choice = Pay(burst_weight_, records, burst_left_ == kBurstRecords);
      burst_left_ -= records;
    }
  }
  // If launches grow rare, the gap must not hold them up. It is only put off, so the later ones keep their
  // turn.
  const double unearned_ns = has_surplus_ ? 0 : std::max(surplus_ns - balance_ns_.value_or(0), 0.0);
  surplus_at_ns_ = rate > 0 ? now_ns + static_cast<uint64_t>(std::min(unearned_ns / rate, 1e18)) : UINT64_MAX;
  return choice;
}

}  // namespace flip::runtime::gpu
