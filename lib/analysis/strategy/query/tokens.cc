#include "analysis/strategy/query/tokens.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/filter/signature.h"
#include "base/text.h"

namespace flip::analysis::query {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

bool IsOneOf(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }
bool IsAscii(char letter) { return static_cast<unsigned char>(letter) < 0x80; }
bool IsWordLetter(char letter) { return IsAscii(letter) && filter::IsIdentifierLetter(letter); }

}  // namespace

std::string TextLocation::Text() const {
  return Printable(origin) + ":" + std::to_string(line) + ":" + std::to_string(column);
}

void TextLocation::Fail(const std::string& message) const { throw Error(Text() + ": " + Printable(message)); }

std::string Token::Describe() const {
  if (kind == Kind::kEnd) return "the end of the query";
  if (kind == Kind::kString) return "the string " + Quoted(text);
  return Quoted(kind == Kind::kReference ? "%" + text : text);
}

Lexer::Lexer(std::string_view text, std::string_view origin) : rest_(text), location_{.origin = origin} {
  if (text.find('\0') != std::string_view::npos) {
    location_.Fail("this is UTF-16 or binary data; save the query as UTF-8 text");
  }
}

const Token& Lexer::Peek() {
  if (!peeked_) next_ = Read();
  peeked_ = true;
  return next_;
}

Token Lexer::Take() { return std::exchange(peeked_, false) ? std::move(next_) : Read(); }

std::string_view Lexer::Advance(size_t bytes) {
  const std::string_view passed = rest_.substr(0, bytes);
  location_.column += std::ranges::count_if(passed, StartsCodePoint);
  rest_.remove_prefix(passed.size());
  return passed;
}

void Lexer::SkipBlanks() {
  while (!rest_.empty()) {
    if (IsOneOf(rest_.front(), "\r\n")) {
      Advance(rest_.starts_with("\r\n") ? 2 : 1);
      ++location_.line;
      location_.column = 1;
    } else if (IsOneOf(rest_.front(), " \t\f\v")) {
      Advance(1);
    } else if (rest_.starts_with(kNoBreakSpace)) {
      Advance(kNoBreakSpace.size());
    } else if (rest_.starts_with(kByteOrderMark)) {
      rest_.remove_prefix(kByteOrderMark.size());
    } else if (rest_.starts_with('#')) {
      Advance(rest_.find_first_of("\r\n"));
    } else {
      return;
    }
  }
}

std::string_view Lexer::ReadWord() {
  return Advance(std::ranges::find_if_not(rest_, IsWordLetter) - rest_.begin());
}

void Lexer::ReadString(Token& token) {
  token.kind = Token::Kind::kString;
  Advance(1);
  while (!rest_.starts_with('"')) {
    if (rest_.empty() || IsOneOf(rest_.front(), "\r\n")) {
      token.location.Fail("this string does not end on its line; add the closing \"");
    }
    // Any other backslash belongs to the regular expression.
    if (rest_.starts_with(R"(\\)") || rest_.starts_with(R"(\")")) Advance(1);
    token.text += Advance(1);
  }
  Advance(1);
}

void Lexer::ReadNumber(Token& token) {
  token.kind = Token::Kind::kNumber;
  const auto [end, fault] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), token.number);
  if (fault != std::errc() || !IsOneOf(end[-1], "0123456789.")) {
    token.location.Fail("this is no number that FLIP can read; write one such as 10, 2.5ms or 5%");
  }
  token.text = Advance(end - rest_.data());
  token.unit = rest_.starts_with('%') ? Advance(1) : ReadWord();
  token.text += token.unit;
}

void Lexer::ReadReference(Token& token) {
  if (rest_.starts_with("%%")) {
    token.kind = Token::Kind::kEverything;
    token.text = Advance(2);
    return;
  }
  Advance(1);
  token.kind = Token::Kind::kReference;
  token.text = ReadWord();
  if (token.text.empty()) {
    token.location.Fail(
        "a % cannot stand alone; write %NAME for a set, %% for every function or 5% for a share");
  }
}

Token Lexer::Read() {
  SkipBlanks();
  Token token;
  token.location = location_;
  if (rest_.empty()) return token;
  const char first = rest_.front();
  if (first == '"') {
    ReadString(token);
  } else if (first == '%') {
    ReadReference(token);
  } else if (IsOneOf(first, "-.0123456789")) {
    ReadNumber(token);
  } else if (IsOneOf(first, "(),=!")) {
    token.kind = Token::Kind::kSign;
    token.text = Advance(1);
  } else if (IsWordLetter(first)) {
    token.kind = Token::Kind::kName;
    token.text = ReadWord();
  } else if (!IsAscii(first)) {
    location_.Fail(
        "a typographic character stands outside a string; type it again in ASCII, with \" for quotes");
  } else {
    location_.Fail("unexpected " + Quoted(rest_.substr(0, 1)) +
                   (first == ';' ? "; definitions need no separator, so remove it"
                                 : "; put patterns and comparisons in double quotes"));
  }
  return token;
}

}  // namespace flip::analysis::query
