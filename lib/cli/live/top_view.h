#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "base/elf/source_locator.h"
#include "cli/live/activity.h"

namespace flip::cli::live {

enum class TopSort { kSelf, kTotal, kCalls };

// The lines of a view other than its functions'.
inline constexpr size_t kFixedTopLines = 8;

class TopView {
 public:
  std::string Text(const Activity& activity, TopSort sort, size_t rows, size_t columns);

 private:
  std::string NameOf(const Identity& identity, const analysis::Function& function);

  std::map<std::string, SourceLocator> debug_files_;  // Of stripped modules, opened when a row needs one.
};

}  // namespace flip::cli::live
