#include "report/export/labels.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <array>

#include "base/lists.h"
#include "base/text.h"
#include "report/json/writer.h"

namespace flip::report {

std::string PlainText(const std::string& text, std::initializer_list<std::string_view> reserved) {
  std::string plain = Printable(ValidUtf8(text));
  for (const std::string_view word : reserved) {
    const std::string escaped = absl::StrCat(std::string(word.substr(0, word.size() - 1)), "\\x",
                                             absl::Hex(word.back(), absl::kZeroPad2));
    plain = ReplaceAll(plain, word, escaped);
  }
  if (plain.ends_with(' ')) plain.replace(plain.size() - 1, 1, "\\x20");
  if (plain.starts_with(' ')) plain.replace(0, 1, "\\x20");
  return plain;
}

std::string XmlText(const std::string& text, std::initializer_list<std::string_view> reserved) {
  return absl::StrReplaceAll(PlainText(text, reserved), {{"\uFFFE", "\uFFFD"}, {"\uFFFF", "\uFFFD"}});
}

std::vector<std::string> DistinctNames(const analysis::Profile& profile) {
  absl::flat_hash_map<std::string_view, size_t> uses;
  for (const analysis::Function& function : profile.functions) {
    if (function.ran || !function.module) ++uses[function.name];
  }
  return Transformed(profile.functions, [&](const analysis::Function& function) {
    const bool has_namesake = function.module && uses[function.name] > 1;
    return has_namesake ? absl::StrCat(function.name, " [", profile.AddressName(function), "]")
                        : function.name;
  });
}

const char* CallsKindName(analysis::Calls::Kind kind) {
  constexpr std::array kNames = {"unknown", "at least", "at most", "exact"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace flip::report
