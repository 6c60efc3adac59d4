#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/select/model/model.h"

namespace flip::analysis::selection {

// By unit: the mean time of a call, with its callees, over all runs. Empty where calls are not all counted.
std::vector<std::optional<uint64_t>> MeanDurationsNs(const Model& model, std::span<const Workload> workloads);

}  // namespace flip::analysis::selection
