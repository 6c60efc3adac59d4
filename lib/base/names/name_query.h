// A function's name as a user has typed or pasted it. Every command finds functions through this.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace flip {

struct KnownNames {
  std::string_view name;
  std::string_view symbol = {};
  std::span<const std::string> aliases = {};
  std::string_view address = {};  // MODULE+0xADDRESS
  bool is_region = false;         // Then the name is text, whatever it looks like.
};

class NameQuery {
 public:
  explicit NameQuery(std::string_view text);

  void Offer(uint32_t id, const KnownNames& names);

  // Of those offered, the ones that the text fits best, each with its clones. docs/names.md has the order.
  [[nodiscard]] const std::vector<uint32_t>& found() const { return found_; }

 private:
  enum class Fit : uint8_t { kNone, kAnyCase, kBare, kAsShown, kWhole };

  [[nodiscard]] Fit FitOf(const KnownNames& names) const;
  [[nodiscard]] Fit FitOfName(std::string_view name, bool is_region) const;
  [[nodiscard]] bool IsShownSo(std::string_view name, const std::string& bare) const;

  std::string text_;
  std::string scoped_;
  std::string fortran_;  // In lower case, and as FLIP writes a module's procedure.
  std::string glob_;     // Empty unless a report has left parts out.
  Fit best_ = Fit::kAnyCase;
  std::vector<uint32_t> found_;
};

}  // namespace flip
