#include "report/json/json_text.h"

#include <nlohmann/json.hpp>

namespace flip::report {
namespace {

std::string Dump(const nlohmann::json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string JsonString(const std::string& text) { return Dump(text); }
std::string JsonStrings(const std::vector<std::string>& texts) { return texts.empty() ? "[]" : Dump(texts); }
std::string JsonNumberOrNull(std::optional<double> number) { return number ? Dump(*number) : "null"; }

}  // namespace flip::report
