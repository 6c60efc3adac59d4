// The words of a query.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace flip::analysis::query {

struct TextLocation {
  std::string_view origin;
  uint32_t line = 1;
  uint32_t column = 1;  // In code points.

  [[nodiscard]] std::string Text() const;
  [[noreturn]] void Fail(const std::string& message) const;  // Throws Error.
};

struct Token {
  enum class Kind { kEnd, kName, kString, kNumber, kReference, kEverything, kSign };

  Kind kind = Kind::kEnd;
  TextLocation location;
  std::string text;  // A reference without its %, a string without quotes, a number as it was written.
  double number = 0;
  std::string unit;  // What directly follows a number.

  [[nodiscard]] bool Is(char sign) const { return kind == Kind::kSign && text.front() == sign; }
  [[nodiscard]] std::string Describe() const;
};

class Lexer {
 public:
  // Both must outlive the lexer, and `origin` its tokens too.
  Lexer(std::string_view text, std::string_view origin);

  // These throw Error.
  const Token& Peek();
  Token Take();

 private:
  Token Read();
  void SkipBlanks();
  std::string_view Advance(size_t bytes);
  std::string_view ReadWord();
  void ReadString(Token& token);
  void ReadNumber(Token& token);
  void ReadReference(Token& token);

  std::string_view rest_;
  TextLocation location_;
  Token next_;
  bool peeked_ = false;
};

}  // namespace flip::analysis::query
