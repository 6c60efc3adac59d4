#pragma once

#include "base/settings.h"

namespace flip::runtime {

// Has flip-papi turn the value of FLIP_METRICS into a plan, and warns of what cannot be counted. Call it
// before any sled is patched, with signals blocked. Throws Error.
void StartMetrics(const Settings& settings);

}  // namespace flip::runtime
