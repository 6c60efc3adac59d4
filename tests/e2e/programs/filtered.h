#pragma once

template <typename Number>
Number Twice(Number value) {
  return value + value;
}
