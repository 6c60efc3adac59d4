#pragma once

#include "runtime/os/tick_signal.h"

namespace flip::runtime {

// Takes a sample, lets the services and the controller act, and books what that has cost.
void OnTick(TickCause cause, const ucontext_t& interrupted);

}  // namespace flip::runtime
