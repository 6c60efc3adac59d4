// The table of what Kokkos's deep_copy has moved, by call path.
#pragma once

#include "runtime/record/tallies.h"
#include "runtime/services/regions/regions.h"

namespace flip::runtime {

// A thread's slot.
struct Copies {
  struct Sum {
    uint64_t hash;  // Of the label and the timing.
    Sum* next;
    FunctionId label;
    const Timing* timing;  // Null for those that were only counted.
    uint64_t bytes;
    uint64_t copies;
  };

  Table<Sum> sums;
  Tallies tallies;
};

void NoteCopy(const BegunRange& range, uint64_t bytes);
void AddCopyTable(format::RecordSink& sink);

}  // namespace flip::runtime
