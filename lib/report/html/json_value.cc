#include "report/html/json_value.h"

#include "base/text.h"
#include "report/json/json_text.h"

namespace flip::report::html {
namespace {

std::string Member(const char* key, const Json& value) {
  return '"' + std::string(key) + "\":" + value.text();
}

}  // namespace

// Without `<`, no text can end the element or open a comment in it.
Json::Json(const std::string& text) : text_(ReplaceAll(JsonString(text), "<", "\\u003c")) {}

Json::Json(double number) : text_(JsonNumberOrNull(number)) {}

Json Json::Object(Members members) { return JsonTable().Finish(members); }

void Json::Append(std::string& list, std::string_view item) {
  if (!list.empty()) list += ',';
  list += item;
}

Json Json::Enclosed(char open, std::string_view list, char close) {
  Json value;
  value.text_.assign(1, open).append(list).push_back(close);
  return value;
}

void JsonTable::Add(Json::Members row) {
  columns_.resize(row.size());
  auto column = columns_.begin();
  for (const auto& [key, value] : row) {
    column->first = key;
    Json::Append(column->second, value.text());
    ++column;
  }
}

Json JsonTable::Finish(Json::Members others) const {
  std::string members;
  for (const auto& [key, value] : others) Json::Append(members, Member(key, value));
  for (const auto& [key, list] : columns_) Json::Append(members, Member(key, Json::Enclosed('[', list, ']')));
  return Json::Enclosed('{', members, '}');
}

}  // namespace flip::report::html
