// Has CUPTI record when timed work ran, and passes the records on.
#pragma once

#include <span>

#include "runtime/services/gpu/cupti/libraries.h"

namespace flip::runtime::gpu {

CUptiResult StartActivity();
// Delivers the last records. It may be called twice.
void StopActivity();

// Around the calls that ask for work. Records are switched on by the first that needs them, and off by the
// next that does not.
void BeforeWork(std::span<const Call> calls, bool needs_records);
void AfterWork(bool needs_records);

WorkKind KindOfCopy(bool is_from_host, bool is_to_host);

}  // namespace flip::runtime::gpu
