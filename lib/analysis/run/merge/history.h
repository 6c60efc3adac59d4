// What the controller did over time, for a few processes however many there are.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/run/profile.h"
#include "format/reader.h"

namespace flip::analysis {

// Keeps `histories` as Profile::histories describes them, whatever the order of the files.
void AddHistory(const format::ProcessFile& file, std::optional<uint32_t> rank,
                std::vector<History>& histories);

}  // namespace flip::analysis
