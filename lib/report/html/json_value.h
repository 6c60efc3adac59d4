// Builds the JSON that a page's script reads.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace flip::report::html {

// A value, as text that can stand inside a <script> element.
class Json {
 public:
  using Members = std::initializer_list<std::pair<const char*, Json>>;

  Json() = default;  // null
  Json(const std::string& text);
  Json(const char* text) : Json(std::string(text)) {}
  Json(double number);
  // Truth values and enumerators become numbers too.
  template <typename Whole>
    requires std::integral<Whole> || std::is_enum_v<Whole>
  Json(Whole whole) {
    using Wide = std::conditional_t<std::is_signed_v<Whole>, long long, unsigned long long>;
    text_ = std::to_string(static_cast<Wide>(whole));
  }
  template <typename Value>
  Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}

  static Json Object(Members members);

  template <typename Items, typename ToValue = std::identity>
  static Json List(const Items& items, ToValue to_value = {}) {
    std::string text;
    for (const auto& item : items) Append(text, Json(std::invoke(to_value, item)).text_);
    return Enclosed('[', text, ']');
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  friend class JsonTable;

  static void Append(std::string& list, std::string_view item);
  static Json Enclosed(char open, std::string_view list, char close);

  std::string text_ = "null";
};

// Rows that all have the same keys, written as one list for each key: a third of the size of a list of
// objects.
class JsonTable {
 public:
  void Add(Json::Members row);

  // An object of the lists, and of `others`.
  [[nodiscard]] Json Finish(Json::Members others = {}) const;

 private:
  std::vector<std::pair<const char*, std::string>> columns_;
};

}  // namespace flip::report::html
