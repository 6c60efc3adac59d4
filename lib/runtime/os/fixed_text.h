#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace flip::runtime {

// Builds a path or a message without the heap. What does not fit is cut off.
template <size_t kCapacity>
class FixedText {
 public:
  constexpr FixedText() = default;
  template <typename... Parts>
  explicit FixedText(const Parts&... parts) {
    (Append(parts), ...);
  }

  void Append(std::string_view text) {
    size_ += text.copy(&characters_[size_], kCapacity - size_);
    characters_[size_] = 0;
  }

  void Append(uint64_t number) {
    std::array<char, 20> digits;
    const char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
    Append(std::string_view(digits.data(), end - digits.data()));
  }

  [[nodiscard]] std::string_view view() const { return {characters_.data(), size_}; }
  [[nodiscard]] const char* c_str() const { return characters_.data(); }

 private:
  std::array<char, kCapacity + 1> characters_{};
  size_t size_ = 0;
};

using PathText = FixedText<4096>;

}  // namespace flip::runtime
