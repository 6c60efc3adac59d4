#include "analysis/select/durations.h"

#include <absl/container/flat_hash_map.h>

#include <string>

namespace flip::analysis::selection {

std::vector<std::optional<uint64_t>> MeanDurationsNs(const Model& model,
                                                     std::span<const Workload> workloads) {
  absl::flat_hash_map<std::string, UnitId> units_by_symbol;
  for (UnitId unit = 0; unit < model.units.size(); ++unit) {
    if (model.units[unit].standing == Standing::kUncounted) continue;
    for (const std::string& symbol : model.units[unit].symbols) units_by_symbol.emplace(symbol, unit);
  }
  // Not the units' own calls, which may be a survey's.
  std::vector<uint64_t> calls(model.units.size());
  std::vector<uint64_t> total_ns(model.units.size());
  for (const Workload& workload : workloads) {
    for (const Function& function : workload.run.profile.functions) {
      const auto found = units_by_symbol.find(function.symbol);
      if (!function.tier || function.role || found == units_by_symbol.end()) continue;
      AddSaturating(calls[found->second], function.figures.calls.count);
      AddSaturating(total_ns[found->second], function.figures.total_ns);
    }
  }
  std::vector<std::optional<uint64_t>> means(model.units.size());
  for (UnitId unit = 0; unit < means.size(); ++unit) {
    if (calls[unit] > 0) means[unit] = total_ns[unit] / calls[unit];
  }
  return means;
}

}  // namespace flip::analysis::selection
