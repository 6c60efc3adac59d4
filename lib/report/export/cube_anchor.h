// anchor.xml, which defines the metrics, call paths and threads of a CUBE4 file.
#pragma once

#include <string>
#include <vector>

#include "report/export/exports.h"
#include "report/export/threads.h"

namespace flip::report {

struct CubeMetric {
  std::string unique_name;
  std::string display_name;
  std::string description;
  bool is_time = false;  // Inclusive seconds, as Score-P's are. The others are exclusive counts.
};

using NodeChildren = std::vector<std::vector<analysis::NodeIndex>>;

// Numbers the metrics and threads in the order given, and the call paths in preorder. The threads of a host
// must come in a row.
std::string CubeAnchor(const ExportedRun& run, const std::vector<CubeMetric>& metrics,
                       const NodeChildren& children, const std::vector<ThreadCosts>& threads);

}  // namespace flip::report
