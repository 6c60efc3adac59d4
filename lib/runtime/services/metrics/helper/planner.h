// Packs the events' counters into groups that the processor can count together.
#pragma once

#include <span>
#include <string_view>

#include "base/metric_plan.h"
#include "runtime/services/metrics/helper/events.h"

namespace flip::papi {

// Fills in the metrics, groups and counters of a plan that is all zeros.
void LayOut(std::span<const Event> events, MetricPlan& plan);

// Cuts off what does not fit.
inline void CopyText(std::string_view text, std::span<char> to) {
  to[text.copy(to.data(), to.size() - 1)] = 0;
}

}  // namespace flip::papi
