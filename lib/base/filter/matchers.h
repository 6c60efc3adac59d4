// Which spellings of a function's or a file's name each rule is tried on. docs/filters.md has the table.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/filter/pattern_index.h"
#include "base/filter/rules.h"

namespace flip::filter {

// Match() appends the indexes of the rules that match, in any order and perhaps more than once.

class FunctionMatcher {
 public:
  explicit FunctionMatcher(const Rules& rules);

  // `symbol` is empty for a function that has no name, which only a pattern like `*` matches.
  void Match(std::string_view symbol, std::vector<uint32_t>& rules) const;

  // Also appends to `guesses` the rules that match if their typedef names may be any type. One of those
  // holds only where it matches no function otherwise.
  void Match(std::string_view symbol, std::vector<uint32_t>& rules, std::vector<uint32_t>& guesses) const;

  // For MODULE+0xADDRESS.
  void MatchAddress(const std::string& address, std::vector<uint32_t>& rules) const {
    whole_names_.Match(address, rules);
  }

 private:
  void Add(const Rule& rule, uint32_t index);
  void AddOtherStructor(std::string symbol, uint32_t index);
  void AddSignature(const std::string& pattern, uint32_t index);
  void MatchCOrFortran(const std::string& symbol, std::vector<uint32_t>& rules) const;
  void MatchFortran(const std::string& symbol, const std::string& reported,
                    std::vector<uint32_t>& rules) const;
  void MatchCxx(const std::string& symbol, std::vector<uint32_t>& rules,
                std::vector<uint32_t>& guesses) const;

  bool tau_;
  PatternIndex linker_names_;
  PatternIndex display_names_;
  PatternIndex whole_names_;  // Taken literally, for spellings that wildcards must not see.
  PatternIndex bare_names_;
  PatternIndex template_names_;  // In canonical form, without parameters.
  PatternIndex signatures_;      // In canonical form.
  PatternIndex instances_;       // Declarations with GCC's bindings.
  PatternIndex with_typedefs_;   // For guesses.
  PatternIndex c_names_;         // The name in a signature, for functions whose symbol shows no parameters.
  PatternIndex fortran_names_;   // In lower case, with `::` after a module.
};

class FileMatcher {
 public:
  explicit FileMatcher(const Rules& rules);

  void Match(const std::string& path, std::vector<uint32_t>& rules) const;

 private:
  PatternIndex paths_;
  PatternIndex base_names_;
};

}  // namespace flip::filter
