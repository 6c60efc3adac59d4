#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/filter/rules.h"

namespace flip::filter {

// For rules that match nothing, the function that each most likely meant. Names are near if they share pairs
// of letters: first the function's own name counts, and then its scopes and parameters.
class NearestFunctions {
 public:
  static constexpr size_t kMaxRules = 1000;

  // Call it for each module.
  void Consider(const RuleList& list, const std::vector<bool>& matched,
                std::span<const std::string_view> symbols);

  [[nodiscard]] std::string_view NameFor(uint32_t rule) const;  // Empty if none is near.

 private:
  struct Nearest {
    double own_likeness = 0;
    double whole_likeness = 0;
    std::string name;
  };

  std::unordered_map<uint32_t, Nearest> by_rule_;
};

}  // namespace flip::filter
