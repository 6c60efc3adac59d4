// A query's structure, whatever its selectors mean.
#pragma once

#include <cstddef>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/strategy/query/tokens.h"

namespace flip::analysis::query {

// With all that it imports.
inline constexpr size_t kMaxBytes = size_t{1} << 20;
inline constexpr size_t kMaxSelectors = 2000;
inline constexpr size_t kMaxNesting = 100;
inline constexpr size_t kMaxImportNesting = 16;

// A set of functions.
struct Input {
  Token written;
  std::optional<size_t> step;  // The one that gives it; empty for %%.
};

// One use of a selector. As in CaPI, values and sets may be mixed in any order.
struct Step {
  Token selector;
  std::vector<Token> values;
  std::vector<Input> inputs;
};

struct Query {
  std::list<std::string> origins;  // What the places refer to.
  std::vector<Step> steps;
  std::vector<size_t> order;   // Of the steps, each after its inputs.
  std::vector<Input> results;  // To be joined.
  bool follows_possible_calls = true;
};

// Reads the files that `text` imports too. Throws Error.
Query Parse(std::string_view text, const std::string& origin);

}  // namespace flip::analysis::query
