#include "analysis/strategy/query/arguments.h"

#include <array>
#include <charconv>
#include <utility>

#include "base/text.h"

namespace flip::analysis::query {
namespace {

struct Suffix {
  std::string_view text;
  Unit unit;
  int power_of_ten;
};

constexpr std::array<Suffix, 6> kSuffixes = {{{"", Unit::kCount, 0},
                                              {"ns", Unit::kTime, 0},
                                              {"us", Unit::kTime, 3},
                                              {"ms", Unit::kTime, 6},
                                              {"s", Unit::kTime, 9},
                                              {"%", Unit::kShare, -2}}};

// By way of decimal text, since 1.1 * 1000 is not 1100.
double TimesPowerOfTen(double number, int power) {
  std::array<char, 400> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr;
  const std::string scaled = std::string(digits.cbegin(), end) + "e" + std::to_string(power);
  std::from_chars(scaled.data(), scaled.data() + scaled.size(), number);
  return number;
}

}  // namespace

Arguments::Arguments(const Step& step, std::string usage)
    : step_(step), usage_(std::move(usage)), values_(step.values) {}

void Arguments::Fail(const Token& token, const std::string& fault) const {
  token.location.Fail(fault + "; write it as " + usage_);
}

const Token& Arguments::Take(Token::Kind kind, const char* what) {
  if (values_.empty()) Fail(step_.selector, step_.selector.text + " lacks " + what);
  const Token& token = values_.front();
  if (token.kind != kind) Fail(token, std::string("expected ") + what + ", but found " + token.Describe());
  values_ = values_.subspan(1);
  return token;
}

const Token& Arguments::TakeString() { return Take(Token::Kind::kString, "a string"); }

double Arguments::TakeNumber(Unit unit) {
  const Token& token = Take(Token::Kind::kNumber, "a number");
  if (token.number == 0 && token.unit.empty()) return 0;
  for (const Suffix& suffix : kSuffixes) {
    if (suffix.unit == unit && EqualsIgnoringCase(suffix.text, token.unit)) {
      return TimesPowerOfTen(token.number, suffix.power_of_ten);
    }
  }
  if (unit == Unit::kCount) Fail(token, token.Describe() + " is not a plain number");
  Fail(token,
       token.Describe() + (unit == Unit::kTime ? " needs the unit ns, us, ms or s" : " needs a % sign"));
}

Comparison Arguments::TakeComparison(Unit unit) {
  const Token& token = Take(Token::Kind::kString, "a comparison in quotes");
  const std::string_view sign = Trim(token.text);
  const Comparison comparison{.accepts_less = sign == "<" || sign == "<=" || sign == "!=",
                              .accepts_equal = sign == "==" || sign == "=" || sign == "<=" || sign == ">=",
                              .accepts_greater = sign == ">" || sign == ">=" || sign == "!="};
  if (!comparison.accepts_less && !comparison.accepts_equal && !comparison.accepts_greater) {
    Fail(token, Quoted(sign) + " is none of ==, !=, <, <=, > and >=");
  }
  return {comparison.accepts_less, comparison.accepts_equal, comparison.accepts_greater, TakeNumber(unit)};
}

void Arguments::RequireSets(size_t least, size_t most) const {
  if (!values_.empty())
    Fail(values_.front(), step_.selector.text + " has no use for " + values_.front().Describe());
  if (step_.inputs.size() < least) {
    Fail(step_.selector, step_.selector.text + " lacks a set, such as %% for every function");
  }
  if (step_.inputs.size() > most)
    Fail(step_.inputs[most].written, step_.selector.text + " has a set too many");
}

}  // namespace flip::analysis::query
