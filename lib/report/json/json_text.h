// JSON values as text, for reports that are too large to build as one document.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace flip::report {

// Bytes that are not UTF-8 become U+FFFD.
std::string JsonString(const std::string& text);
std::string JsonStrings(const std::vector<std::string>& texts);
std::string JsonNumberOrNull(std::optional<double> number);
inline const char* JsonBoolean(bool value) { return value ? "true" : "false"; }

}  // namespace flip::report
