#include "analysis/strategy/query/spelling.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "base/text.h"

namespace flip::analysis::query {
namespace {

constexpr size_t kComparedLetters = 64;

size_t EditDistance(const std::string& left, const std::string& right) {
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left) {
    size_t diagonal = row[0]++;
    for (size_t at = 1; at < row.size(); ++at) {
      const size_t replaced = diagonal + (letter == right[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string Folded(std::string_view name) {
  std::string folded;
  for (const char letter : name) {
    if (letter != '_') folded += absl::ascii_tolower(letter);
  }
  return folded;
}

std::string Suggestion(std::string_view wrong, std::span<const std::string_view> names,
                       const std::string& otherwise) {
  const std::string typed = Folded(wrong.substr(0, kComparedLetters));
  std::string suggestion = otherwise;
  size_t too_far = (typed.size() / 2) + 1;
  for (const std::string_view name : names) {
    if (const size_t distance = EditDistance(typed, Folded(name.substr(0, kComparedLetters)));
        distance < too_far) {
      too_far = distance;
      suggestion = "did you mean " + Quoted(name) + "?";
    }
  }
  return suggestion;
}

}  // namespace flip::analysis::query
