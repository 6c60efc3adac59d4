// Names that are too long to keep whole. Nothing here allocates.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/text.h"

namespace flip {

// ` [cut HASH]`, which keeps apart what the cut would merge. The hash is FNV-1a, and the same in every build.
class CutMark {
 public:
  explicit CutMark(std::string_view whole) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const unsigned char byte : whole) hash = (hash ^ byte) * 0x100000001b3;
    for (size_t at = kOpening.copy(text_.data(), kOpening.size()); at + 1 < text_.size(); ++at, hash <<= 4)
      text_[at] = "0123456789abcdef"[hash >> 60];
    text_.back() = ']';
  }

  [[nodiscard]] std::string_view text() const { return {text_.data(), text_.size()}; }

 private:
  static constexpr std::string_view kOpening = " [cut ";
  std::array<char, kOpening.size() + 17> text_;
};

inline constexpr size_t kMaxRegionNameBytes = 1000;

// What a region is called whose name is past that limit: its start, in whole characters, and the mark.
class CutRegionName {
 public:
  explicit CutRegionName(std::string_view whole) {
    const CutMark mark(whole);
    size_ = WholeCharacters(whole, text_.size() - mark.text().size()).copy(text_.data(), text_.size());
    size_ += mark.text().copy(&text_[size_], mark.text().size());
  }

  [[nodiscard]] std::string_view text() const { return {text_.data(), size_}; }

 private:
  std::array<char, kMaxRegionNameBytes> text_;
  size_t size_;
};

}  // namespace flip
