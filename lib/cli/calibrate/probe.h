// Builds and runs probe.c through the user's profiler, in a temporary directory. Everything throws Error.
#pragma once

#include <optional>
#include <string>

#include "base/programs/process.h"
#include "report/files/temporary_path.h"

namespace flip::cli {

inline constexpr int kMoreProbeFunctions = 1000;

class Probe {
 public:
  explicit Probe(Words compiler);

  // These return the path of what they made.
  std::string WriteFilter(const std::string& rules);
  std::string Build(bool more_functions);
  // Empty if the profiler refuses the option.
  std::optional<std::string> BuildWithFilter(const std::string& filter);

  // What the profiler adds to one call in a case of probe.c: the median of many turns in several runs.
  [[nodiscard]] double MeasureVisitNs(const std::string& program, const std::string& filter,
                                      const std::string& name) const;
  // The CPU time of a run that ends at once: the median of several.
  [[nodiscard]] double MeasureStartupNs(const std::string& program, const std::string& filter) const;

 private:
  std::string NewPath();
  [[nodiscard]] Finished Run(const Words& command, const std::string& filter) const;

  Words compiler_;
  report::TemporaryDirectory directory_;
  int files_ = 0;
};

}  // namespace flip::cli
