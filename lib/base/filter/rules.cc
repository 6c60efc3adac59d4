#include "base/filter/rules.h"

#include "base/error.h"
#include "base/text.h"

namespace flip::filter {

void Rules::Add(RuleList& list, Rule rule) const {
  if (rule.pattern.size() > kMaxPatternBytes) {
    throw Error(Message(rule.line, "a pattern is longer than the limit of " +
                                       std::to_string(kMaxPatternBytes) +
                                       " bytes; shorten it with a wildcard"));
  }
  if (functions.rules.size() + files.rules.size() == kMaxRules) {
    throw Error(Message(rule.line, "the filter has more than the limit of " + std::to_string(kMaxRules) +
                                       " patterns; use wildcards"));
  }
  list.rules.push_back(std::move(rule));
}

std::string Rules::Message(uint32_t line, const std::string& text) const {
  return Printable(path) + (line == 0 ? "" : ":" + std::to_string(line)) + ": " + text;
}

}  // namespace flip::filter
