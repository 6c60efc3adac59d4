#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

namespace flip {

// The lines of a text, which may end in LF, CRLF or CR.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  std::optional<std::string_view> Next() {
    if (rest_.empty()) return std::nullopt;
    const std::string_view::const_iterator end =
        std::ranges::find_if(rest_, [](char letter) { return letter == '\n' || letter == '\r'; });
    std::string_view line(rest_.begin(), end);
    rest_.remove_prefix(line.size());
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    ++number_;
    // On any line, since files get joined with cat.
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    return line;
  }

  [[nodiscard]] uint32_t number() const { return number_; }  // Of the line last returned, from 1.

 private:
  std::string_view rest_;
  uint32_t number_ = 0;
};

}  // namespace flip
