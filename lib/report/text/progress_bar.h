#pragma once

#include <cstddef>
#include <string>

#include "analysis/run/progress.h"

namespace flip::report {

// Draws on standard error, if that is a terminal and the job is long. It leaves nothing behind.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Valid while the bar lives.
  analysis::Progress Listener();

 private:
  void Draw(size_t done, size_t all);

  std::string label_;
  std::string line_;
};

}  // namespace flip::report
