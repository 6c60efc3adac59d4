// The empty functions that calls.cc compares. Each has a cache line of its own, so that none is favoured.

#include "sleds.inc"

.macro without_sleds name
  begin_function \name, 64
  ret
  end_function \name
.endm

.macro with_sleds name, listed
  begin_function \name, 64
  entry_sled \name, \listed
  exit_sled \name, \listed
  end_function \name
.endm

without_sleds FunctionWithoutSleds
without_sleds OtherFunctionWithoutSleds
with_sleds FunctionWithSleds, 1
// FLIP cannot see these sleds, so they stay idle in a process that it profiles.
with_sleds FunctionWithIdleSleds, 0
with_sleds OtherFunctionWithIdleSleds, 0
