// flip calibrate: what another profiler costs and sees.
#pragma once

#include <string>

#include "base/programs/process.h"

namespace flip::cli {

struct CalibrateOptions {
  Words compiler;
  std::string profiler = "scorep";
  std::string output;  // Empty to store the result where flip select looks.
  std::string format = "text";
};

void Calibrate(const CalibrateOptions& options);

}  // namespace flip::cli
