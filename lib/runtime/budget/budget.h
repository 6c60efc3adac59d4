#pragma once

#include <cstdint>

namespace flip::runtime {

// What a thread has used since it began. Its CPU time is the budget's only clock.
struct Usage {
  double cpu_ns = 0;      // With all of the following.
  double calls_ns = 0;    // Calls at their calibrated cost.
  double growth_ns = 0;   // Adding call paths.
  double fixed_ns = 0;    // What no choice of tiers changes much: starting, sampling, planning.
  double loading_ns = 0;  // The part of that for start-up and plug-ins.
  uint64_t timed_calls = 0;

  [[nodiscard]] double spent_ns() const { return calls_ns + growth_ns + fixed_ns; }
};

// What the calls of one window, the time since the last review, may cost.
struct Allowance {
  double count_ns = 0;    // Counts that are not free stay exact within this, debt or no debt.
  double keep_ns = 0;     // Timed functions stay timed within this.
  double promote_ns = 0;  // Others join them within this, which is less.
  double brief_ns = 0;    // The part of either that functions with brief calls may take.
  double growth_ns_per_call = 0;
  double target = 0;
};

// One thread's account. It earns a share of the program's CPU time, pays FLIP's costs, and says when tiers
// must be planned anew. Pure: it knows the world only through Update().
class Budget {
 public:
  enum class Step {
    kNone,
    kCutBack,  // The account is overdrawn and still losing: demote now.
    kReview,   // The window is long enough to judge promotions too.
  };

  static constexpr uint32_t kMinCredit = 2048;
  static constexpr uint32_t kMinCreditOfDearCalls = 128;  // Those that read metrics.

  // The account opens at `usage`. The edition is the controller's, to tell when it wants a new one.
  explicit Budget(double target, const Usage& usage = {}, uint32_t edition = 0);

  [[nodiscard]] uint32_t edition() const { return edition_; }
  [[nodiscard]] double fixed_ns_at_opening() const { return fixed_ns_at_opening_; }

  Step Update(const Usage& usage);
  // The program's own CPU time since the last review.
  [[nodiscard]] double WindowNs() const;
  [[nodiscard]] Allowance AllowanceFor(Step step) const;
  void NotePlan(Step step, double scan_ns);
  // For when there is nothing left to demote.
  void StopCuttingBackUntilReview() { cuts_back_ = false; }

  // The number of calls that may pass before the next Update().
  [[nodiscard]] uint32_t Credit(double call_ns, uint32_t limit) const;

  // True once each time the debt has grown by several milliseconds: functions are turning hot, or being
  // called for the first time, faster than demoting them one by one can pay for.
  bool TakeDeepDebtAlarm();

 private:
  // The share of CPU time that calls may take in the current window.
  [[nodiscard]] double SteadyRate() const;
  [[nodiscard]] double CorrectedRate() const;

  double target_;
  double rate_;
  double balance_ns_;
  double review_period_ns_;
  double scan_ns_ = 0;
  double debt_at_alarm_ns_ = 0;
  double fixed_ns_at_opening_;
  uint32_t edition_;
  bool cuts_back_ = true;
  Usage now_;
  Usage at_review_;
  Usage at_plan_;
};

}  // namespace flip::runtime
