#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "analysis/strategy/query/tokens.h"

namespace re2 {
class RE2;
}

namespace flip::analysis::query {

// A regular expression that has to match a whole text. Matching takes linear time and no stack.
class Pattern {
 public:
  Pattern(std::string_view expression, const TextLocation& location);  // Throws Error.

  [[nodiscard]] bool Matches(std::string_view text) const;

 private:
  // RE2 has no look-ahead. One at the start, the usual way to say "not", is a match of its own.
  struct LookAhead {
    std::shared_ptr<const re2::RE2> start;
    bool wanted = true;
  };

  std::vector<LookAhead> look_aheads_;
  std::shared_ptr<const re2::RE2> whole_;
};

}  // namespace flip::analysis::query
