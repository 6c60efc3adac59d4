#pragma once

#include "runtime/modules/module.h"

namespace flip::runtime {

// Leads the module's loops past its entry sleds, before its code runs. Throws Error.
void WriteBypasses(const Module& module);

}  // namespace flip::runtime
