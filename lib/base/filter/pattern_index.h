#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace flip::filter {

struct Pattern {
  std::string text;  // For fnmatch.
  uint32_t rule = 0;
};

// Finds the patterns that match a text without trying them all. A pattern without wildcards is looked up. Any
// other is tried only on texts that hold its anchor: the four literal letters in a row that the fewest other
// patterns share.
class PatternIndex {
 public:
  void Add(std::string pattern, uint32_t rule);
  void ChooseAnchors();  // Once, between the last Add() and the first Match().

  [[nodiscard]] bool empty() const { return literals_.empty() && wildcards_.empty(); }

  // Appends the rule of each pattern that matches.
  void Match(const std::string& text, std::vector<uint32_t>& rules) const;

 private:
  std::unordered_map<std::string, std::vector<uint32_t>> literals_;  // To rules.
  std::vector<Pattern> wildcards_;
  std::unordered_map<uint32_t, std::vector<uint32_t>> by_anchor_;  // To indexes of wildcards_.
  std::vector<uint32_t> without_anchor_;
  std::vector<bool> anchor_hashes_;  // Spares most lookups in by_anchor_.
};

}  // namespace flip::filter
