// What a filter file says, in one form for both dialects.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace flip::filter {

inline constexpr size_t kNowhere = std::string_view::npos;

inline constexpr size_t kMaxFileBytes = size_t{64} << 20;
inline constexpr size_t kMaxRules = 500'000;
inline constexpr size_t kMaxPatternBytes = size_t{64} << 10;

enum class Dialect : uint8_t { kScoreP, kTau };

struct Rule {
  std::string pattern;  // As written.
  uint32_t line = 0;
  bool excludes = false;
  bool mangled = false;
  bool lacks_escapes = false;  // Score-P would cut it at a space or a #.
};

// The last rule that matches decides.
struct RuleList {
  std::vector<Rule> rules;
  bool excludes_by_default = false;
};

// A function is excluded if either list excludes it.
struct Rules {
  std::string path;
  Dialect dialect = Dialect::kScoreP;
  RuleList functions;
  RuleList files;
  std::vector<std::string> notes;  // About parts of the file that have no effect; ready to print.

  // Throws Error past a limit.
  void Add(RuleList& list, Rule rule) const;

  // "PATH:LINE: " and the text; without the line if that is 0.
  [[nodiscard]] std::string Message(uint32_t line, const std::string& text) const;
};

}  // namespace flip::filter
