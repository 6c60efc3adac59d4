// Counters of the kernel's perf_event interface, which PAPI's events for a thread come down to.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/metric_plan.h"

namespace flip::papi {

struct Counter {
  MetricPlan::CounterAttributes attributes{};
  bool is_software = false;
  bool counts_time = false;
  uint32_t core_kind = 0;  // See MetricPlan::Group.
  MetricPlan::Sampling sampling{};

  bool operator==(const Counter&) const = default;
};

// Asks libpfm, as PAPI does. Empty if `name` is no native event. Throws Unavailable, and Error for a bad
// mask.
std::optional<Counter> EncodeCounter(const std::string& name);

// On a hybrid processor, the counter for each kind of core that knows the event. Otherwise itself.
std::vector<Counter> OnEachKindOfCore(const Counter& counter);

// Also takes samples, if the kernel can do that for it.
Counter WithSamples(const Counter& counter);

MetricPlan::CounterAttributes AttributesInGroup(const Counter& counter, bool is_leader);

// Starts the counters together, as the runtime will. Empty if they count.
std::optional<std::string> WhyCannotStart(std::span<const Counter> group);

}  // namespace flip::papi
