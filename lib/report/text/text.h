#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>

#include "analysis/run/profile.h"
#include "analysis/run/sources.h"
#include "report/incomplete.h"
#include "report/view.h"

namespace flip::report {

struct TextLayout {
  std::string profile_path;  // As the user gave it.
  size_t columns = 80;
  std::optional<size_t> limit = 20;  // Rows in a table; empty for all.
  double threshold = 0;              // Hides tree nodes under this fraction of the total time.
};

void WriteText(const analysis::Profile& profile, const View& view, const TextLayout& layout,
               analysis::Sources& sources, std::ostream& out);

}  // namespace flip::report
