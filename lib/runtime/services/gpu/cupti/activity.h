// Has CUPTI record when timed work ran, and passes the records on.
#pragma once

#include <span>

#include "runtime/services/gpu/cupti/libraries.h"

namespace flip::runtime::gpu {

CUptiResult StartActivity();
// Delivers the last records. It may be called twice.
void StopActivity();

// Around the calls that ask for work. Records are switched on by the first timed one, and off by the next
// untimed one.
void BeforeWork(std::span<const Call> calls);
void AfterWork(std::span<const Call> calls);

WorkKind KindOfCopy(bool is_from_host, bool is_to_host);

}  // namespace flip::runtime::gpu
