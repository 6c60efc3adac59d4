// The value of FLIP_METRICS: events, and named groups of them.
#pragma once

#include <string>
#include <vector>

#include "runtime/services/metrics/helper/events.h"

namespace flip::papi {

std::vector<std::string> GroupNames();

// Each event once, in the order given. Throws Error for a name that is neither an event nor a group.
std::vector<Event> FindEvents(const std::string& names);

}  // namespace flip::papi
