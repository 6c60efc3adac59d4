// Measures what FLIP's steps cost on the running machine.
#pragma once

#include "runtime/budget/policy.h"
#include "runtime/patch/engine.h"
#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {

// Takes some tens of microseconds, and updates Metrics::own_share too. Signals must be blocked; safe in a
// signal handler.
CallCosts MeasureCallCosts(Engine& engine, ThreadState& scratch);

// The kernel's part of a tick. Signals must be blocked, and the tick handler must ignore a scratch state.
uint64_t MeasureTickDeliveryNs(ThreadState& scratch);

}  // namespace flip::runtime
