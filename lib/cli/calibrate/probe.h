// Builds and runs probe.c through the user's tool, in a temporary directory. Everything throws Error.
#pragma once

#include <optional>
#include <string>

#include "cli/process.h"
#include "cli/temporary_directory.h"

namespace flip::cli {

inline constexpr int kMoreProbeFunctions = 1000;

// What the tool adds to one call of each kind of function: the median of many turns in several runs.
struct VisitCosts {
  double rare_ns = 0;  // With other work between the calls. The rest are for a tight loop.
  double called_ns = 0;
  double inlined_ns = 0;
  double declared_inline_ns = 0;
  double system_header_ns = 0;
};

class Probe {
 public:
  explicit Probe(Words compiler);

  // These return the path of what they made.
  std::string WriteFilter(const std::string& rules);
  std::string Build(bool more_functions);
  // Empty if the tool refuses the option.
  std::optional<std::string> BuildWithFilter(const std::string& filter);

  [[nodiscard]] VisitCosts MeasureVisits(const std::string& program, const std::string& filter) const;
  // The CPU time of a run that ends at once: the median of several.
  [[nodiscard]] double MeasureStartupNs(const std::string& program, const std::string& filter) const;

 private:
  std::string NewPath();
  [[nodiscard]] Finished Run(const Words& command, const std::string& filter) const;

  Words compiler_;
  TemporaryDirectory directory_;
  int files_ = 0;
};

}  // namespace flip::cli
