// Goes through the process files of a profile, and holds one at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/profile.h"
#include "analysis/run/progress.h"
#include "format/reader.h"

namespace flip::analysis {

using FileVisitor = std::function<void(format::ProcessFile& file, std::optional<uint32_t> rank)>;

// In order of rank. A file's threads are put in order of starting, and only those in `scope` are left.
// Returns the faults of the files that it has left out. Throws Error, also if no file can be read, or the run
// has no such rank or thread.
std::vector<std::string> ForEachFile(const std::string& path, const Scope& scope, const Progress& progress,
                                     const FileVisitor& visit);

}  // namespace flip::analysis
