// Whom each MPI operation had to wait for.
#pragma once

#include <cstdint>

#include "analysis/trace/arrivals.h"
#include "analysis/trace/job_trace.h"
#include "analysis/trace/waits.h"

namespace flip::analysis {

struct Cause {
  enum class State : uint8_t { kMatched, kUnmatched, kNeighborhood };

  State state = State::kMatched;
  WaitKind kind{};
  const Arrival* arrival = nullptr;  // The last that the operation depended on, if there is one.
};

// Whether `event` ends an operation, as opposed to starting one that goes on after the call.
bool Completes(const format::Event& event);

// For an event that Completes(). The arrival is later than the event only if the clocks differ.
Cause FindCause(const format::Event& event, const TracedProcess& process, const Arrivals& arrivals);

}  // namespace flip::analysis
