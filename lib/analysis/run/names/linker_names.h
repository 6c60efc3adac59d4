// One function in the source can have several names in the binary.
#pragma once

#include <string>
#include <vector>

namespace flip::analysis {

// The one name that stands for all clones of a function, and for both forms of a constructor or destructor.
std::string SourceLevelName(const std::string& symbol);

// The symbol, and what it was called before it was cloned: hooks that are added before inlining know only
// that.
std::vector<std::string> SpellingsOf(const std::string& symbol);

}  // namespace flip::analysis
