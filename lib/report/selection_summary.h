// What `flip select` says about the filter that it wrote.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

#include "analysis/profile.h"
#include "analysis/select/selection.h"

namespace flip::report {

struct SelectionSummary {
  const analysis::Profile& profile;
  analysis::Budget budget;
  bool cost_is_default = true;
  analysis::Selection selection;
  size_t rules = 0;
  std::string filter_path;  // Empty if the filter went to no file.

  [[nodiscard]] std::string OneLine() const;
  [[nodiscard]] std::vector<std::string> Warnings() const;
  void WriteText(std::ostream& out) const;
  void WriteJson(std::ostream& out) const;
};

}  // namespace flip::report
