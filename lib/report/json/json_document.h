// JSON for reports that are small enough to build as one document. json_text.h serves the others.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <ostream>

namespace flip::report {

using JsonDocument = nlohmann::ordered_json;

template <typename Value>
JsonDocument OrNull(const std::optional<Value>& value) {
  return value ? JsonDocument(*value) : JsonDocument();
}

// Bytes that are not UTF-8 become U+FFFD.
inline void WriteJsonDocument(const JsonDocument& document, std::ostream& out) {
  out << document.dump(1, ' ', /*ensure_ascii=*/true, JsonDocument::error_handler_t::replace) << '\n';
}

}  // namespace flip::report
