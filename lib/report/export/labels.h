// The words and names that the exports share.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/run/profile.h"
#include "report/commands.h"

namespace flip::report {

// The frame for the root's own time, in formats that have no root.
inline constexpr const char* kUnattributed = "(unattributed)";

// Valid UTF-8 on one line. Control characters become \xNN, and so do a space at either end and the last byte
// of each `reserved` text.
std::string PlainText(const std::string& text, std::initializer_list<std::string_view> reserved = {});

// The same, without the two characters that XML cannot hold.
std::string XmlText(const std::string& text, std::initializer_list<std::string_view> reserved = {});

// By function, for formats that know nothing but its name. Namesakes get their module and address.
std::vector<std::string> DistinctNames(const analysis::Profile& profile);

// That of the regions has only a name.
inline const std::string& PathOf(const analysis::Module& module) {
  return module.path.empty() ? module.name : module.path;
}

// "unknown", "at least", "at most" or "exact".
const char* CallsKindName(analysis::Calls::Kind kind);

}  // namespace flip::report
