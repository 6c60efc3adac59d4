#pragma once

#include <cstddef>
#include <functional>

namespace flip::analysis {

// Hears how much of a long job is done. It may be empty.
using Progress = std::function<void(size_t done, size_t all)>;

}  // namespace flip::analysis
