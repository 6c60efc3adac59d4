#include "runtime/budget/budget.h"

#include <algorithm>

namespace flip::runtime {
namespace {

constexpr double kMs = 1e6;

// The rest of the target pays for snapshots, and for cache misses that calibration cannot see.
constexpr double kSpentShare = 0.75;
constexpr double kOpeningBalanceNs = 0.5 * kMs;

// The account aims to hold the earnings of kReserveNs, so that it can ride out bursts, and corrects a
// difference over kHorizonNs.
constexpr double kReserveNs = 100 * kMs;
constexpr double kHorizonNs = 200 * kMs;
constexpr double kMaxSavingsNs = 300 * kMs;

// Even in debt, rarely called functions stay timed: they tell the most and cost next to nothing.
constexpr double kMinRateShare = 1.0 / 8;
constexpr double kBriefShare = 1.0 / 8;
// The distance between this and 1 keeps a function at the margin from changing tier at every review.
constexpr double kPromoteShare = 0.9;

// A shorter window says too little about rates: one call in it would look like a flood.
constexpr double kMinWindowNs = 2 * kMs;
constexpr double kFirstReviewNs = 20 * kMs;
constexpr double kLongestReviewNs = 160 * kMs;
// Reviews take at most this share of the earnings, however many functions there are to scan.
constexpr double kReviewShare = 0.05;

constexpr double kDeepDebtNs = 4 * kMs;

double WorkBetween(const Usage& from, const Usage& to) {
  return std::max(0.0, (to.cpu_ns - from.cpu_ns) - (to.spent_ns() - from.spent_ns()));
}

}  // namespace

Budget::Budget(double target, const Usage& usage, uint32_t edition)
    : target_(target),
      rate_(target * kSpentShare),
      balance_ns_(kOpeningBalanceNs),
      review_period_ns_(kFirstReviewNs),
      fixed_ns_at_opening_(usage.fixed_ns),
      edition_(edition),
      now_(usage),
      at_review_(usage),
      at_plan_(usage) {}

Budget::Step Budget::Update(const Usage& usage) {
  balance_ns_ += rate_ * WorkBetween(now_, usage) - (usage.spent_ns() - now_.spent_ns());
  balance_ns_ = std::min(balance_ns_, kOpeningBalanceNs + rate_ * kMaxSavingsNs);
  now_ = usage;

  if (WorkBetween(at_review_, now_) >= std::max(review_period_ns_, scan_ns_ / (rate_ * kReviewShare))) {
    return Step::kReview;
  }
  const double variable_ns = (now_.calls_ns + now_.growth_ns) - (at_plan_.calls_ns + at_plan_.growth_ns);
  const bool losing =
      variable_ns > CorrectedRate() * std::max(WorkBetween(at_plan_, now_), kMinWindowNs) + scan_ns_;
  return cuts_back_ && balance_ns_ < 0 && losing ? Step::kCutBack : Step::kNone;
}

double Budget::WindowNs() const { return std::max(WorkBetween(at_review_, now_), kMinWindowNs); }

Allowance Budget::AllowanceFor(Step step) const {
  const double window_ns = WindowNs();
  const uint64_t calls = now_.timed_calls - at_review_.timed_calls;
  return {.count_ns = std::max(rate_, CorrectedRate()) * window_ns,
          .keep_ns = CorrectedRate() * window_ns,
          .promote_ns =
              step == Step::kReview ? kPromoteShare * std::min(SteadyRate(), CorrectedRate()) * window_ns : 0,
          .brief_ns = kBriefShare * rate_ * window_ns,
          .growth_ns_per_call = (now_.growth_ns - at_review_.growth_ns) /
                                static_cast<double>(std::max<uint64_t>(calls, kMinCredit)),
          .target = target_};
}

void Budget::NotePlan(Step step, double scan_ns) {
  scan_ns_ = scan_ns;
  at_plan_ = now_;
  if (step != Step::kReview) return;
  cuts_back_ = true;
  at_review_ = now_;
  review_period_ns_ = std::min(2 * review_period_ns_, kLongestReviewNs);
}

uint32_t Budget::Credit(double call_ns, uint32_t limit) const {
  constexpr double kDearCallNs = 400;
  const uint32_t least = call_ns > kDearCallNs ? kMinCreditOfDearCalls : kMinCredit;
  return static_cast<uint32_t>(std::clamp<double>(balance_ns_ / call_ns, least, limit));
}

bool Budget::TakeDeepDebtAlarm() {
  const double unpaid_loading_ns = std::max(now_.loading_ns - rate_ * now_.cpu_ns, 0.0);
  const double debt_ns = std::max(-balance_ns_ - unpaid_loading_ns, 0.0);
  // The step doubles, since the alarm's own cost is debt too.
  const bool alarm = debt_ns > 2 * debt_at_alarm_ns_ + kDeepDebtNs + rate_ * kReserveNs;
  if (alarm || debt_ns < debt_at_alarm_ns_) debt_at_alarm_ns_ = debt_ns;
  return alarm;
}

double Budget::SteadyRate() const {
  const double fixed_rate = (now_.fixed_ns - at_review_.fixed_ns) / WindowNs();
  return std::max(rate_ - fixed_rate, rate_ * kMinRateShare);
}

double Budget::CorrectedRate() const {
  return std::max(SteadyRate() + (balance_ns_ - rate_ * kReserveNs) / kHorizonNs, rate_ * kMinRateShare);
}

}  // namespace flip::runtime
