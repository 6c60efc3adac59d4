// One line of a Score-P filter, cut into keywords and patterns.
#pragma once

#include <string_view>
#include <vector>

namespace flip::filter {

struct Word {
  std::string_view text;
  bool lacks_escapes = false;  // Score-P would cut it at a space or a #.
};

bool IsRuleKeyword(std::string_view word);  // In any letter case.

std::string_view WithoutComment(std::string_view line);

// As in Score-P, a space ends a word unless a backslash precedes it. But the pieces of a declaration that was
// pasted without backslashes mean nothing apart, so they stay one word.
std::vector<Word> WordsOf(std::string_view line);

}  // namespace flip::filter
