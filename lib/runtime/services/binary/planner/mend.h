#pragma once

#include "runtime/services/binary/planner/code_file.h"
#include "runtime/services/binary/planner/stub_assembler.h"

namespace flip::binary {

// Writes the plan of PlanTrueEntries() into the file, and marks its sled map as checked. Throws Error.
void MendFile(const CodeFile& file, const PlanDraft& plan);

}  // namespace flip::binary
