// A page that holds one zoomable, searchable flame graph. It is one file, loads nothing, and fits an iframe.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::report {

// A frame's time in two runs, in nanoseconds. The frame turns red if it grew, and blue if it shrank.
struct FlameChange {
  uint64_t before = 0;
  uint64_t after = 0;
  bool is_noise = false;  // The frame then stays grey.
};

struct FlameNode {
  std::string name;     // Any bytes: the page shows them as text.
  uint32_t parent = 0;  // An earlier node.
  uint64_t width = 0;   // With its children. If they add up to more, they are squeezed to fit.
  analysis::Basis basis = analysis::Basis::kMeasured;
  std::optional<FlameChange> change = std::nullopt;
};

struct FlameGraph {
  std::string title;
  std::string caption;           // A sentence or two below the title, or empty.
  std::vector<FlameNode> nodes;  // The first is the root. Siblings are drawn in this order.
};

// Throws Error if there is no root, or if a node does not come after its parent.
void WriteFlamePage(const FlameGraph& graph, std::ostream& out);

// The call tree of a profile whose functions have names; see analysis::NameFunctions().
void WriteFlamePage(const analysis::Profile& profile, std::ostream& out);

}  // namespace flip::report
