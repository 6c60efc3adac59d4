#include "analysis/run/merge/state_fit.h"

#include <cmath>
#include <numeric>

namespace flip::analysis {
namespace {

constexpr int kMostRounds = 50;
constexpr double kCloseEnough = 1e-4;  // Of all time.

double SumOf(const ByState& parts) { return std::accumulate(parts.begin(), parts.end(), 0.0); }

// Returns the rows' time in each state.
ByState ScaleRows(std::span<StateRow> rows, const ByState& factors) {
  ByState sums{};
  for (StateRow& row : rows) {
    for (int state = 0; state < kStates; ++state) row.parts[state] *= factors[state];
    const double sum = SumOf(row.parts);
    if (sum <= 0) row.parts = {row.ns, 0, 0};
    for (int state = 0; state < kStates; ++state) {
      if (sum > 0) row.parts[state] = row.parts[state] / sum * row.ns;
      sums[state] += row.parts[state];
    }
  }
  return sums;
}

}  // namespace

void FitStates(std::span<StateRow> rows, const ByState& totals) {
  ByState factors = {1, 1, 1};
  for (int round = 0; round < kMostRounds; ++round) {
    const ByState sums = ScaleRows(rows, factors);
    if (SumOf(totals) <= 0) return;
    double miss = 0;
    for (int state = 0; state < kStates; ++state) {
      const double wanted = totals[state] / SumOf(totals) * SumOf(sums);
      miss += std::abs(wanted - sums[state]);
      factors[state] = sums[state] >= 1 ? wanted / sums[state] : 1;
    }
    if (miss <= kCloseEnough * SumOf(sums)) return;
  }
}

}  // namespace flip::analysis
