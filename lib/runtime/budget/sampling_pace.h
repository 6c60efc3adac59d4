// How often a thread is sampled, and by what. Pure. A target that is empty is unlimited.
#pragma once

#include <cstdint>
#include <optional>

namespace flip::runtime {

struct SampleCosts {
  uint64_t delivery_ns = 0;   // Of a signal.
  uint64_t interrupt_ns = 0;  // Of an event's timer. 0 for the tick, which comes anyway.
};

// The CPU time between samples, after so many of them. It grows, since the more there are, the less another
// one tells.
uint64_t SamplePeriodNs(std::optional<double> target, SampleCosts costs, uint64_t samples);

// What a thread has done in some stretch of time.
struct Activity {
  uint64_t wall_ns = 0;
  uint64_t cpu_ns = 0;
  uint64_t ticked_ns = 0;  // Its CPU time by the number of kernel ticks that have hit it.
  uint64_t switches = 0;

  Activity operator-(const Activity& earlier) const {
    return {wall_ns - earlier.wall_ns, cpu_ns - earlier.cpu_ns, ticked_ns - earlier.ticked_ns,
            switches - earlier.switches};
  }
};

// Whether the tick has hit it more or less often than chance allows.
bool IsInStepWithTick(const Activity& activity);

// What an event adds to a thread's switches from core to sleep and back, as a share of its CPU time.
double SwitchingShare(SampleCosts costs, uint64_t period_ns, const Activity& activity);

// What a thread's event is for. Where it costs much more than the tick, as in a virtual machine, it only
// audits the tick's samples, until those turn out to be in step with the program, or so few are wanted that
// it can take them all. A thread that switches too often to pay for any has none.
struct EventPlan {
  uint64_t period_ns = 0;  // Its mean; 0 for no event.
  bool audits = false;
};

struct Progress {
  uint64_t cpu_ns = 0;
  uint64_t samples = 0;
  bool is_in_step = false;
};

EventPlan PlanEvent(std::optional<double> target, SampleCosts costs, const Progress& progress,
                    const Activity& activity);

// What samples may have cost a thread by `cpu_ns`. Only deep or foreign stacks make them that dear.
double SamplingAllowanceNs(std::optional<double> target, uint64_t cpu_ns);

}  // namespace flip::runtime
