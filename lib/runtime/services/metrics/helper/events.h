// Asks PAPI what an event's name stands for, and tries it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/services/metrics/helper/kernel_counters.h"

namespace flip::papi {

struct Term {
  Counter counter;
  double weight = 1;
};

struct Event {
  std::string name;
  std::string unit;
  std::string why_unavailable;  // Empty if it starts.
  std::string what_it_lacks;    // Empty if it counts all that its name says.
  std::vector<Term> terms;      // For a thread's event.
  bool whole_socket = false;
  bool misses_cores = false;  // Some kind of core of a hybrid processor cannot count it.
};

// Call it first. Throws Error.
void StartPapi();

// Empty if `name` is no event.
std::optional<Event> FindEvent(const std::string& name);

// Why the component `name` cannot be used; empty if it can.
std::optional<std::string> WhyComponentIsOff(const std::string& name);

}  // namespace flip::papi
