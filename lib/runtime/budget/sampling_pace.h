// How often a thread is sampled. Pure. A target that is empty is unlimited.
#pragma once

#include <cstdint>
#include <optional>

namespace flip::runtime {

// The timer's period after it has ticked so often. It grows, since the more samples there are, the less
// another one tells. The kernel rounds it up to its own tick.
uint64_t TickPeriodNs(std::optional<double> target, uint64_t tick_delivery_ns, uint64_t ticks);

// What samples may have cost a thread by `cpu_ns`. Only deep or foreign stacks make them that dear.
double SamplingAllowanceNs(std::optional<double> target, uint64_t cpu_ns);

}  // namespace flip::runtime
