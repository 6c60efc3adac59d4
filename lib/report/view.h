// Which rows a report shows, and in what order. Every format uses this.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/run/edges.h"
#include "analysis/run/profile.h"

namespace flip::analysis {
struct Lines;
}

namespace flip::report {

enum class Sort { kSelf, kTotal, kCalls, kName, kImbalance };

struct View {
  std::optional<Sort> sort;  // By default self time in the flat profile, and total time elsewhere.
  std::string match;         // See analysis::Matches(); empty for all.
  bool tree = false;
  bool ranks = false;
  bool mpi = false;
  bool gpu = false;
  std::optional<analysis::FunctionId> callers_of;
  std::optional<analysis::FunctionId> callees_of;
  const analysis::Lines* lines = nullptr;
  const analysis::Table* table = nullptr;  // One of the profile's, in place of the functions.
};

std::vector<analysis::FunctionId> FlatRows(const analysis::Profile& profile, const View& view);

// The phases that have timed iterations.
std::vector<analysis::FunctionId> PhaseRows(const analysis::Profile& profile, const View& view);

std::vector<analysis::MpiCall> MpiRows(const analysis::Profile& profile, const View& view);

// With a pattern: those with a matching function.
std::vector<const analysis::Table::Row*> TableRows(const analysis::Profile& profile, const View& view,
                                                   const analysis::Table& table);

// In preorder, without the root. With a pattern: the paths that lead to matching functions.
std::vector<analysis::NodeIndex> TreeRows(const analysis::Profile& profile, const View& view);

// Empty unless the view asks for them.
std::vector<analysis::Edge> CallerRows(const analysis::Profile& profile, const View& view);
std::vector<analysis::Edge> CalleeRows(const analysis::Profile& profile, const View& view);

}  // namespace flip::report
