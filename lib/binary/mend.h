#pragma once

#include "binary/code_file.h"
#include "binary/stub_assembler.h"

namespace flip::binary {

// Writes the plan of PlanTrueEntries() into the file, and marks its sled map as checked. Throws Error.
void MendFile(const CodeFile& file, const PlanDraft& plan);

}  // namespace flip::binary
