// What .eh_frame and the exception tables say about a module's code.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/services/binary/planner/code_file.h"

namespace flip::binary {

struct UnwindEntry {
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_signal_frame = false;
};

struct UnwindTables {
  std::vector<UnwindEntry> entries;
  std::vector<uint64_t> landing_pads;
};

// Throws Error if a table cannot be read, since its landing pads could then be anywhere.
UnwindTables ReadUnwindTables(const CodeFile& file);

}  // namespace flip::binary
