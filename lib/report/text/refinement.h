// What `flip refine` says about its rounds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::report {

struct RoundFunction {
  std::string name;
  std::string symbol;
  analysis::Figures figures;
  std::optional<double> imbalance;
};

struct RefinementRound {
  size_t number = 0;
  size_t selected = 0;
  uint64_t calls = 0;
  uint64_t wall_ns = 0;
  uint64_t total_ns = 0;                     // Over all threads.
  std::optional<double> estimated_overhead;  // FLIP's own.
  std::optional<double> scorep_overhead;     // Estimated for the same calls, at the default cost.
  std::vector<RoundFunction> hot_spots;
  std::optional<std::vector<RoundFunction>> imbalanced;  // Empty unless the strategy looks for them.
  std::vector<std::string> warnings;
};

struct RefinementOutcome {
  std::string strategy;
  std::vector<RefinementRound> rounds;
  bool converged = false;
  std::vector<std::string> selected;  // The symbols of the last round's filter.
  std::string filter_path;            // Empty if it went to no file.
};

void WriteRoundText(const RefinementRound& round, std::ostream& out);
void WriteOutcomeText(const RefinementOutcome& outcome, std::ostream& out);  // Without the rounds.
void WriteOutcomeJson(const RefinementOutcome& outcome, std::ostream& out);

}  // namespace flip::report
