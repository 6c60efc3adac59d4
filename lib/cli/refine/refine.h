// flip refine: run, analyse and select until the selection stays the same.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/programs/process.h"

namespace flip::cli {

struct RefineOptions {
  Words command;
  std::string strategy = "hot-spots";
  std::optional<std::string> imbalance_metric;
  std::optional<double> imbalance_threshold;
  size_t rounds = 20;
  size_t rows = 3;
  std::string output;
  std::string keep;
  std::string format = "text";
  bool allow_no_sleds = false;
};

// Throws Error.
void Refine(const RefineOptions& options);

}  // namespace flip::cli
