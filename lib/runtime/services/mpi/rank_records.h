#pragma once

namespace flip::runtime {

// Adds to every snapshot the rank that a launcher has given this process, if any.
void RecordRank();

}  // namespace flip::runtime
