#pragma once

#include "binary/code_file.h"
#include "binary/decoder.h"
#include "binary/stub_assembler.h"

namespace flip::binary {

// For a module without sleds. Throws Error if it cannot be patched at all.
PlanDraft PlanPatches(const CodeFile& file, bool with_exits, Decoder& decoder);

}  // namespace flip::binary
