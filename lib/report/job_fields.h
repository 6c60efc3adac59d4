// The rows about a job that JSON and CSV share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/ranks/balance.h"
#include "analysis/ranks/mpi_calls.h"
#include "analysis/run/profile.h"

namespace flip::report {

struct Field {
  const char* name;
  std::optional<std::string> value;  // Empty if it is not known.
  bool is_text = false;
};
using Fields = std::vector<Field>;

Fields RankFields(const analysis::RankFigures& rank);
Fields MpiCallFields(const analysis::MpiCall& call, const analysis::Job& job);
Fields IterationFields(const analysis::Iterations& iterations);

// min, mean, max, imbalance and max_rank.
Fields TimeSpreadFields(const analysis::Spread& spread, const analysis::Job& job);
Fields CallSpreadFields(const analysis::Spread& spread, const analysis::Job& job);

std::string JsonMembers(const Fields& fields);  // Without the braces.
std::string CsvCells(const Fields& fields);

}  // namespace flip::report
