// The rows of a profile's tables, as named cells. JSON and CSV write them without knowing their columns.
#pragma once

#include <string_view>
#include <vector>

#include "analysis/ranks/balance.h"
#include "analysis/run/profile.h"
#include "analysis/run/sources.h"

namespace flip::report {

struct Field {
  std::string_view name;
  analysis::Cell cell;
};
using Fields = std::vector<Field>;

// What the flat profile adds to the columns that all views have.
Fields FunctionFields(const analysis::Profile& profile, const analysis::Function& function,
                      analysis::Sources& sources);
Fields IterationFields(const analysis::Function& phase);
Fields RankFields(const analysis::RankFigures& rank);
Fields MpiCallFields(const analysis::MpiCall& call, const analysis::Job& job);

// min, mean, max, imbalance and max_rank.
Fields TimeSpreadFields(const analysis::Spread& spread, const analysis::Job& job);
Fields CallSpreadFields(const analysis::Spread& spread, const analysis::Job& job);

// A row of a service's table: its keys, and then its columns.
Fields TableFields(const analysis::Profile& profile, const analysis::Table& table,
                   const analysis::Table::Row& row);

}  // namespace flip::report
