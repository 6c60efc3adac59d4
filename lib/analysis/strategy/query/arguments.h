// What a selector is given, checked as it is taken. Everything here throws Error.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "analysis/strategy/query/parser.h"

namespace flip::analysis::query {

enum class Unit { kCount, kTime, kShare };  // Times are in nanoseconds, and shares are fractions.

struct Comparison {
  bool accepts_less = false;
  bool accepts_equal = false;
  bool accepts_greater = false;
  double limit = 0;

  [[nodiscard]] bool Holds(double value) const {
    if (value == limit) return accepts_equal;
    return value < limit ? accepts_less : accepts_greater;
  }
};

class Arguments {
 public:
  // `usage` is an example for messages.
  Arguments(const Step& step, std::string usage);

  [[nodiscard]] bool HasValue() const { return !values_.empty(); }
  const Token& TakeString();
  double TakeNumber(Unit unit);
  Comparison TakeComparison(Unit unit);

  // Once the values are taken.
  void RequireSets(size_t least, size_t most) const;

 private:
  const Token& Take(Token::Kind kind, const char* what);
  [[noreturn]] void Fail(const Token& token, const std::string& fault) const;

  const Step& step_;
  std::string usage_;
  std::span<const Token> values_;
};

}  // namespace flip::analysis::query
