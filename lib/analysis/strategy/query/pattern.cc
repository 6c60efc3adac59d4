#include "analysis/strategy/query/pattern.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace flip::analysis::query {
namespace {

// The first `sign` that is not escaped, in a class or in a group.
size_t FindOutsideGroups(std::string_view expression, char sign) {
  int depth = 0;
  bool in_class = false;
  for (size_t at = 0; at < expression.size(); ++at) {
    const char letter = expression[at];
    if (letter == '\\') {
      ++at;
    } else if (in_class || letter == '[') {
      in_class = letter != ']';
    } else if (letter == sign && depth == 0) {
      return at;
    } else if (letter == '(') {
      ++depth;
    } else if (letter == ')') {
      --depth;
    }
  }
  return std::string_view::npos;
}

const char* Remedy(RE2::ErrorCode fault) {
  switch (fault) {
    case RE2::ErrorRepeatArgument:
      return "it is a regular expression, so write .* for any text, and [*] for a star";
    case RE2::ErrorBadPerlOp:
      return "a look-ahead works only at the start and outside any |, so use subtract() or intersect()";
    case RE2::ErrorBadEscape:
      return "remove the backslash; back-references are not supported";
    case RE2::ErrorPatternTooLarge:
    case RE2::ErrorRepeatSize:
      return "split or shorten it";
    default:
      return "put brackets around a sign that is part of the name, as in [(] or [+]";
  }
}

std::shared_ptr<const RE2> Compile(std::string_view expression, const TextLocation& location) {
  RE2::Options options(RE2::Latin1);  // Names are bytes, as in CaPI.
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_dot_nl(true);
  auto compiled = std::make_shared<const RE2>(expression, options);
  if (!compiled->ok()) {
    const std::string& fault = compiled->error();
    location.Fail("the pattern " + Quoted(expression) + " is wrong (" + fault.substr(0, fault.find(':')) +
                  "); " + Remedy(compiled->error_code()));
  }
  return compiled;
}

}  // namespace

Pattern::Pattern(std::string_view expression, const TextLocation& location) {
  if (FindOutsideGroups(expression, '|') == std::string_view::npos) {
    if (expression.starts_with("^(?")) expression.remove_prefix(1);
    while (expression.starts_with("(?!") || expression.starts_with("(?=")) {
      const std::string_view inner = expression.substr(3);
      const size_t end = FindOutsideGroups(inner, ')');
      if (end == std::string_view::npos) break;
      look_aheads_.push_back(
          {.start = Compile(inner.substr(0, end), location), .wanted = expression[2] == '='});
      expression = inner.substr(end + 1);
    }
  }
  whole_ = Compile(expression, location);
}

bool Pattern::Matches(std::string_view text) const {
  return RE2::FullMatch(text, *whole_) && std::ranges::all_of(look_aheads_, [&](const LookAhead& look) {
           return look.start->Match(text, 0, text.size(), RE2::ANCHOR_START, nullptr, 0) == look.wanted;
         });
}

}  // namespace flip::analysis::query
