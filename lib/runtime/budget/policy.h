// Chooses tiers for the functions that one thread has called lately. Pure, and does not allocate.
#pragma once

#include <cstdint>
#include <span>

#include "format/records.h"
#include "runtime/budget/budget.h"

namespace flip::runtime {

struct CallCosts {
  double timed_ns = 0;
  double counted_ns = 0;      // 0 for an engine that counts for nothing.
  double label_extra_ns = 0;  // What a timed region or wait costs beyond a timed call: it has no fast path.
};

struct Candidate {
  uint64_t window_calls = 0;  // On this thread since its last review.
  uint64_t total_calls = 0;   // On this thread.
  // On all threads, with its callees. One more sample is included, to rank those without any by their calls.
  uint64_t sampled_ns = 0;
  uint32_t id = 0;
  // The policy changes the next three.
  uint64_t counted_until_ns = 0;
  format::Tier tier = format::Tier::kTimed;
  uint8_t demotions = 0;
  bool preferred = false;       // It is timed before all others.
  bool wants_only_time = true;  // Samples give that too, but no metrics, events or regions.
  bool is_label = false;
  bool has_own_time = false;  // It does more than call others.
};

struct PlanningTime {
  uint64_t now_ns = 0;     // On a clock that all threads share.
  uint64_t window_ns = 0;  // The window's length on that clock.
};

// Times the functions with the most time per call, as many as the allowance pays for. Reorders `candidates`.
//
// Timing a brief call tells little that samples do not. So functions that it would slow by more than the
// target share a small part of the allowance, and the rest may stay unspent.
//
// Where more than time is wanted, long calls keep a part of the earnings even in debt, and of two equally
// long ones the callee that does the work comes before its wrapper.
//
// Threads plan on their own, but share tiers. One that cannot afford a function holds it in the counted tier
// until after its own next review, so the target holds on the busiest thread.
void ChooseTiers(std::span<Candidate> candidates, const Allowance& allowance, const CallCosts& costs,
                 const PlanningTime& time);

}  // namespace flip::runtime
