// Steps on whole lists that C++20 has no single call for.
#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <type_traits>
#include <vector>

namespace flip {

// What `transform` makes of each element, in order.
template <typename List, typename Transform>
auto Transformed(List&& list, Transform transform) {
  std::vector<std::decay_t<std::invoke_result_t<Transform&, decltype(*std::begin(list))>>> results;
  results.reserve(std::size(list));
  for (auto&& element : list) results.push_back(std::invoke(transform, element));
  return results;
}

template <typename Value>
void SortAndDropRepeats(std::vector<Value>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

// Of an even number of values, the higher of the middle two. There must be some.
inline double Median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace flip
