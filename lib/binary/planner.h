#pragma once

#include <string>

#include "binary/decoder.h"
#include "binary/stub_assembler.h"

namespace flip::binary {

// If the module cannot be patched at all, the plan holds only the reason.
PlanDraft PlanPatches(const std::string& path, bool with_exits, Decoder& decoder);

}  // namespace flip::binary
