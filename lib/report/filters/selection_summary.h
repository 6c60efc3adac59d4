// What `flip select` says about a filter, as text and as JSON.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "analysis/select/plan.h"

namespace flip::report {

namespace selection = analysis::selection;

struct SelectionSummary {
  const selection::Plan& plan;
  const std::vector<selection::Workload>& workloads;
  std::string filter_path;  // Empty if the filter went to no file.

  [[nodiscard]] std::string OneLine() const;
  [[nodiscard]] std::vector<std::string> Warnings() const;
  [[nodiscard]] std::string Command() const;  // That uses the filter.
  void WriteFilter(std::ostream& out) const;
  void WriteText(std::ostream& out) const;
  void WriteJson(std::ostream& out) const;
};

// A few sentences.
std::string Describe(const selection::Plan& plan, const selection::Explanation& explanation);

}  // namespace flip::report
