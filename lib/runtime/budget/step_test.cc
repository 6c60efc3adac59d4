#include "runtime/budget/step_test.h"

#include <cmath>

namespace flip::runtime {

StepTest::Bin& StepTest::BinOf(const Place& place, size_t way) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return bins_[way][place[way] * kGoldenRatio >> (64 - kBinBits)];
}

void StepTest::AddTick(const Place& place, double audits) {
  const auto expected = static_cast<float>(audits);
  for (size_t way = 0; way < bins_.size(); ++way) BinOf(place, way).expected += expected;
  all_.expected += expected;
  squares_ += expected * expected;
  last_tick_ = place;
}

bool StepTest::AddAudit(const Place& place) {
  // The past fades, so that a late phase of the program can stand out.
  constexpr float kMostAudits = 64;
  if (++all_.audits > kMostAudits) {
    for (auto& bins : bins_) {
      for (Bin& bin : bins) bin = {bin.audits / 2, bin.expected / 2};
    }
    all_ = {all_.audits / 2, all_.expected / 2};
    squares_ /= 2;
  }
  bool differs = false;
  for (size_t way = 0; way < bins_.size(); ++way) {
    ++BinOf(place, way).audits;
    differs = differs || Differs(BinOf(place, way)) || Differs(BinOf(last_tick_, way));
  }
  return differs;
}

// A G-test of how the bin's samples split into the two kinds.
bool StepTest::Differs(const Bin& bin) const {
  // Chance gets there once in 45,000 tests.
  constexpr double kSignificant = 18;
  if (squares_ == 0) return false;
  const double audits_per_tick = squares_ / all_.expected;
  const double ticks = bin.expected / audits_per_tick;
  const double even_ticks = (bin.audits + ticks) / (1 + audits_per_tick);
  const auto term = [](double seen, double even) { return seen > 0 ? 2 * seen * std::log(seen / even) : 0; };
  return term(bin.audits, even_ticks * audits_per_tick) + term(ticks, even_ticks) > kSignificant;
}

}  // namespace flip::runtime
