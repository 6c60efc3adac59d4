#include "base/filter/scorep_words.h"

#include <algorithm>

#include "base/filter/rules.h"
#include "base/filter/signature.h"
#include "base/lists.h"
#include "base/text.h"

namespace flip::filter {
namespace {

using Pieces = std::vector<std::string_view>;

// Like Score-P, this looks behind by one character only.
size_t FindUnescaped(std::string_view text, std::string_view letters, size_t from = 0) {
  size_t at = text.find_first_of(letters, from);
  while (at != kNowhere && at > 0 && text[at - 1] == '\\') at = text.find_first_of(letters, at + 1);
  return std::min(at, text.size());
}

std::string_view Spanning(std::string_view first, std::string_view last) {
  return {first.begin(), last.end()};
}

bool IsKeyword(std::string_view piece) {
  return IsOneOf(piece, {"INCLUDE", "EXCLUDE", "MANGLED", "DEMANGLED"}) || piece.starts_with("SCOREP_");
}

bool MayBeKeyword(std::string_view piece) {
  return IsRuleKeyword(piece) || StartsWithIgnoringCase(piece, "SCOREP_");
}

Pieces PiecesOf(std::string_view line) {
  Pieces pieces;
  for (size_t at = 0; (at = line.find_first_not_of(" \t", at)) != kNowhere; at += pieces.back().size())
    pieces.push_back(line.substr(at, FindUnescaped(line, " \t", at) - at));
  return pieces;
}

// Joins the pieces between an opening bracket and its closing one. In `*solve(*` it is open on purpose.
Pieces JoinBrackets(const Pieces& pieces) {
  Pieces joined;
  size_t opener = 0;
  int depth = 0;
  for (const std::string_view piece : pieces) {
    if (IsKeyword(piece)) depth = 0;
    const bool was_open = depth > 0;
    if (!was_open) opener = joined.size();
    joined.push_back(piece);
    for (size_t at = 0; at < piece.size(); ++at) depth = std::max(depth + BracketStep(piece, at), 0);
    if (!was_open && (piece.ends_with("(*") || piece.ends_with("<*"))) depth = 0;
    if (was_open && depth == 0) {
      joined[opener] = Spanning(joined[opener], piece);
      joined.resize(opener + 1);
    }
  }
  return joined;
}

bool HasParameters(std::string_view piece) {
  return piece.find('(') != kNowhere && piece.find(')') != kNowhere;
}

bool ContinuesName(std::string_view before, std::string_view piece) {
  if (piece.starts_with('\\')) piece.remove_prefix(1);
  if (StartsWithAny(piece, {"[with", "[clone ", "[OpenMP", "[cut "})) return true;
  if (EndsWithOperatorKeyword(before) || before.ends_with("operator<") || before.ends_with("operator<<"))
    return HasParameters(piece);
  if (!before.ends_with(')') && !before.ends_with(" const")) return false;
  return IsOneOf(piece, {"const", "volatile", "noexcept", "&", "&&"}) || piece.starts_with("const::");
}

// Any other word before a declaration may be a pattern of its own.
bool IsOfReturnType(std::string_view piece) {
  const std::string_view type = piece.substr(0, piece.find_last_not_of("*&") + 1);
  return IsTypeKeyword(type) || piece.ends_with('&') || piece.ends_with("_t") ||
         (piece.find('<') != kNowhere && piece.find_first_of("*(") == kNowhere);
}

}  // namespace

bool IsRuleKeyword(std::string_view word) {
  return IsOneOf(LowerCase(word), {"include", "exclude", "mangled", "demangled"});
}

std::string_view WithoutComment(std::string_view line) {
  size_t at = FindUnescaped(line, "#");
  // The number of a lambda, as in `{lambda(int)#1}`, is none.
  while (at > 0 && at < line.size() && line[at - 1] != ' ') {
    const size_t end = line.find_first_not_of("0123456789", at + 1);
    if (end == kNowhere || end == at + 1 || line[end] != '}') break;
    at = FindUnescaped(line, "#", end);
  }
  return line.substr(0, at);
}

std::vector<Word> WordsOf(std::string_view line) {
  Pieces words;
  size_t first_pattern = 0;  // Since the last keyword or declaration.
  bool is_directive = false;
  for (const std::string_view piece : JoinBrackets(PiecesOf(line))) {
    const bool is_directives = is_directive && !piece.starts_with("!$") && !MayBeKeyword(piece);
    if (!words.empty() && !MayBeKeyword(words.back()) &&
        (is_directives || ContinuesName(words.back(), piece))) {
      words.back() = Spanning(words.back(), piece);
    } else {
      words.push_back(piece);
    }
    // OPARI calls its regions `!$omp parallel @file.c:12`.
    is_directive = (is_directives || piece == "!$omp" || piece == "!$acc") && piece.find('@') == kNowhere;

    size_t start = words.size() - 1;
    const bool has_bindings = piece.starts_with("[with");
    if (has_bindings || HasParameters(piece)) {
      while (start > first_pattern && (has_bindings || IsOfReturnType(words[start - 1]))) --start;
    }
    words[start] = Spanning(words[start], piece);
    words.resize(start + 1);
    if (MayBeKeyword(piece) || has_bindings) first_pattern = words.size();
  }
  return Transformed(words, [](std::string_view word) {
    return Word{.text = word, .lacks_escapes = FindUnescaped(word, " \t#") < word.size()};
  });
}

}  // namespace flip::filter
