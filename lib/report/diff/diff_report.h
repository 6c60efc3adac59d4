// The forms in which `flip diff` shows a comparison.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>

#include "analysis/diff/diff.h"

namespace flip::report {

struct DiffedRuns {
  const analysis::Diff& diff;
  std::string before;  // The profiles' paths, as the user gave them.
  std::string after;
  std::optional<double> fail_above;
};

inline constexpr size_t kUsualDiffRows = 10;

// `rows` is empty for all of them. Functions that fail are always shown.
void WriteDiffText(const DiffedRuns& runs, std::optional<size_t> rows, size_t columns, std::ostream& out);
void WriteDiffJson(const DiffedRuns& runs, std::ostream& out);
void WriteDiffPage(const DiffedRuns& runs, std::ostream& out);  // A differential flame graph.

// One sentence each.
std::string DescribeMachine(const analysis::Diff& diff);
std::string DescribeGate(const DiffedRuns& runs);  // Empty without a gate.

}  // namespace flip::report
