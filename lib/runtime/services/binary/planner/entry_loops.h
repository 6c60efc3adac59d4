// Gives LLVM's functions a true entry.
//
// LLVM puts the entry sled into the first block that is not empty. If that is the head of a loop, the sled
// runs once an iteration, while the red zone is live. So the loop's jumps are led to the end of the sled.
#pragma once

#include "runtime/services/binary/planner/code_file.h"
#include "runtime/services/binary/planner/decoder.h"
#include "runtime/services/binary/planner/stub_assembler.h"

namespace flip::binary {

// Fills `bypasses` for the unchecked functions of the module's sled map, and lists as `skipped` those where
// not every way to the sled can be told. Throws Error.
PlanDraft PlanTrueEntries(const CodeFile& file, Decoder& decoder);

}  // namespace flip::binary
