// How PAPI derives a preset from native events.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace flip::papi {

// The weight of each of `terms` native events in a formula such as `N0|N1|2|*|+|`. Empty unless that is a
// weighted sum: a rate or a ratio cannot be added up over calls.
inline std::optional<std::vector<double>> WeightsOfPostfix(std::string_view formula, size_t terms) {
  using Sum = std::vector<double>;  // The last element is the constant.
  const auto is_constant = [](const Sum& sum) {
    return std::all_of(sum.begin(), sum.end() - 1, [](double weight) { return weight == 0; });
  };
  std::vector<Sum> stack;
  for (const char *at = formula.data(), *end = at + formula.size(); at != end;) {
    if (*at == '|') {
      ++at;
    } else if (const bool is_term = *at == 'N';
               is_term || std::isdigit(static_cast<unsigned char>(*at)) != 0) {
      size_t number = 0;
      const auto [stop, fault] = std::from_chars(at + (is_term ? 1 : 0), end, number);
      if (fault != std::errc() || (is_term && number >= terms)) return std::nullopt;
      stack.emplace_back(terms + 1)[is_term ? number : terms] = is_term ? 1 : static_cast<double>(number);
      at = stop;
    } else {
      if (stack.size() < 2) return std::nullopt;
      const char operation = *at++;
      Sum right = std::move(stack.back());
      stack.pop_back();
      Sum& left = stack.back();
      if (operation == '*' && is_constant(left)) left.swap(right);
      if (operation == '+' || operation == '-') {
        for (size_t i = 0; i <= terms; ++i) left[i] += operation == '+' ? right[i] : -right[i];
      } else if (is_constant(right) && (operation == '*' || (operation == '/' && right.back() != 0))) {
        for (double& weight : left) weight *= operation == '*' ? right.back() : 1 / right.back();
      } else {
        return std::nullopt;
      }
    }
  }
  if (stack.size() != 1 || stack[0].back() != 0) return std::nullopt;
  stack[0].pop_back();
  return stack[0];
}

// `kind` and `postfix` are those of a PAPI_event_info_t, and `terms` is at least 1.
inline std::optional<std::vector<double>> WeightsOfPreset(std::string_view kind, std::string_view postfix,
                                                          size_t terms) {
  if (kind == "DERIVED_POSTFIX" || kind == "DERIVED_INFIX") return WeightsOfPostfix(postfix, terms);
  if (kind.ends_with("_PS")) return std::nullopt;
  std::vector<double> weights(terms, kind == "DERIVED_ADD" ? 1 : kind == "DERIVED_SUB" ? -1 : 0);
  weights[0] = 1;
  return weights;
}

}  // namespace flip::papi
