// Writes JSON as it goes, so a document of any size needs little memory:
//
//   JsonWriter json(out);
//   json.BeginObject().Add({{"name", name}, {"wall_s", JsonSeconds(ns)}, {"notes", notes}});
//   json.Line(1).Key("rows").Lines(rows, [&](const Row& row) { json.Object({{"calls", row.calls}}); });
//   json.End();
//
// The output is ASCII. Bytes that are not UTF-8 become U+FFFD.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace flip::report {

class JsonWriter;

// Null, a truth value, a number, a text, an optional or a range of values, or a function that writes one
// value. Like a string_view it only refers to a text, a range or a function, so make it where it is passed.
class JsonValue {
 public:
  JsonValue(std::nullptr_t = nullptr) {}

  template <typename T>
  JsonValue(const std::optional<T>& value) : JsonValue(value ? JsonValue(*value) : JsonValue()) {}

  template <typename T>
  JsonValue(const T& value) {
    if constexpr (std::same_as<T, bool>) {
      text_ = value ? "true" : "false";
    } else if constexpr (std::integral<T> || std::is_enum_v<T>) {
      kind_ = std::is_signed_v<T> ? Kind::kSigned : Kind::kUnsigned;
      whole_ = static_cast<uint64_t>(value);
    } else if constexpr (std::floating_point<T>) {
      kind_ = Kind::kReal;
      real_ = value;
    } else if constexpr (std::convertible_to<const T&, std::string_view>) {
      kind_ = Kind::kText;
      text_ = value;
    } else {
      kind_ = Kind::kNested;
      nested_ = {&value, WriteNested<T>};
    }
  }

 private:
  friend class JsonWriter;
  friend JsonValue JsonVerbatim(std::string_view json);
  friend JsonValue JsonSeconds(std::optional<uint64_t> ns);

  enum class Kind : uint8_t { kVerbatim, kText, kSigned, kUnsigned, kReal, kSeconds, kNested };
  struct Nested {
    const void* value;
    void (*write)(const void* value, JsonWriter& json);
  };

  template <typename T>
  static void WriteNested(const void* value, JsonWriter& json);

  Kind kind_ = Kind::kVerbatim;
  union {
    std::string_view text_ = "null";
    uint64_t whole_;
    double real_;
    Nested nested_;
  };
};

// Its key is a literal that needs no escapes. JsonWriter::Key() takes any other.
struct JsonMember {
  template <size_t kSize>
  JsonMember(const char (&key)[kSize], const JsonValue& value) : key(key, kSize - 1), value(value) {}

  std::string_view key;
  JsonValue value;
};
using JsonMemberList = std::initializer_list<JsonMember>;

struct JsonLayout {
  bool spaces = true;      // After commas and colons.
  int indent = 0;          // If not 0, every item has a line, indented by this much for each level.
  bool in_script = false;  // Escapes `<`, so that no text can end a <script> element or open a comment in it.
};

class JsonWriter {
 public:
  // Each value at the top level has reached `out` once it is complete. Outside a script it ends its line.
  explicit JsonWriter(std::ostream& out, JsonLayout layout = {}) : out_(&out), layout_(layout) {}

  // Gathers values or members in text(), with commas between them, for JsonVerbatim().
  explicit JsonWriter(JsonLayout layout = {}) : layout_(layout) {}
  [[nodiscard]] std::string_view text() const { return {buffer_.data(), used_}; }

  JsonWriter& BeginObject() { return Begin('{', '}'); }
  JsonWriter& BeginArray() { return Begin('[', ']'); }
  JsonWriter& End();

  // What comes next starts a line, indented by this many spaces.
  JsonWriter& Line(int indent) {
    line_ = indent;
    return *this;
  }

  JsonWriter& Key(std::string_view key);
  JsonWriter& Value(const JsonValue& value);
  JsonWriter& Add(std::string_view key, const JsonValue& value) { return Key(key).Value(value); }
  JsonWriter& Add(JsonMemberList members);
  JsonWriter& Object(JsonMemberList members) { return BeginObject().Add(members).End(); }
  JsonWriter& Array(std::initializer_list<JsonValue> values);

  // An array of what write(item) writes for each item: on one line, or with a line for each.
  template <typename Items, typename Write>
  JsonWriter& List(const Items& items, Write write) {
    BeginArray();
    for (const auto& item : items) write(item);
    return End();
  }
  template <typename Items, typename Write>
  JsonWriter& Lines(const Items& items, Write write, int indent = 2) {
    return List(items, [&](const auto& item) {
      Line(indent);
      write(item);
      line_.reset();  // In case it has left the item out.
    });
  }

 private:
  friend class JsonValue;

  // A range as a value has no spaces, since it may be long.
  template <typename Items>
  void PackedList(const Items& items) {
    BeginArray();
    const bool spaces = std::exchange(layout_.spaces, false);
    for (const auto& item : items) Value(item);
    layout_.spaces = spaces;
    End();
  }

  JsonWriter& Begin(char opener, char closer);
  void BeginItem();
  void EndValue();
  void EndKey();
  void PutLineBreak();
  template <typename Whole>
  void PutWhole(Whole number);
  void PutSeconds(uint64_t ns);
  void PutText(std::string_view text);
  void Put(std::string_view text);
  char* Room(size_t bytes);

  std::ostream* out_ = nullptr;
  JsonLayout layout_;
  std::string buffer_;
  size_t used_ = 0;
  std::string closers_;  // Of the open objects and arrays.
  bool needs_comma_ = false;
  bool after_key_ = false;
  std::optional<int> line_;
};

// Text that is JSON already.
inline JsonValue JsonVerbatim(std::string_view json) {
  JsonValue value;
  value.text_ = json;
  return value;
}

// An exact decimal, such as 0.0031.
inline JsonValue JsonSeconds(std::optional<uint64_t> ns) {
  JsonValue value;
  if (!ns) return value;
  value.kind_ = JsonValue::Kind::kSeconds;
  value.whole_ = *ns;
  return value;
}

inline JsonValue NullUnless(bool known, const JsonValue& value) { return known ? value : nullptr; }
inline JsonValue NullIfEmpty(std::string_view text) { return NullUnless(!text.empty(), text); }

// An object as the value of a member.
inline auto JsonObject(JsonMemberList members) {
  return [members](JsonWriter& json) { json.Object(members); };
}

// An array of to_value(item) as the value of a member.
template <typename Items, typename ToValue>
auto JsonList(const Items& items, ToValue to_value) {
  return [&items, to_value](JsonWriter& json) {
    json.List(items, [&](const auto& item) { json.Value(std::invoke(to_value, item)); });
  };
}

// The text that a reader gets for `text`.
std::string ValidUtf8(std::string_view text);

template <typename T>
void JsonValue::WriteNested(const void* value, JsonWriter& json) {
  if constexpr (std::invocable<const T&, JsonWriter&>) {
    (*static_cast<const T*>(value))(json);
  } else {
    json.PackedList(*static_cast<const T*>(value));
  }
}

}  // namespace flip::report
