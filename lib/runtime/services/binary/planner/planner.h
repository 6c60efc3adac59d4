#pragma once

#include "runtime/services/binary/planner/code_file.h"
#include "runtime/services/binary/planner/decoder.h"
#include "runtime/services/binary/planner/stub_assembler.h"

namespace flip::binary {

// For a module without sleds. Throws Error if it cannot be patched at all.
PlanDraft PlanPatches(const CodeFile& file, bool with_exits, Decoder& decoder);

}  // namespace flip::binary
