#include "report/json/writer.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <nlohmann/json.hpp>
#include <ostream>

#include "base/text.h"

namespace flip::report {
namespace {

constexpr size_t kFlushBytes = size_t{1} << 16;

std::string Dump(const nlohmann::json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

}  // namespace

inline char* JsonWriter::Room(size_t bytes) {
  if (buffer_.size() - used_ < bytes) [[unlikely]] {
    buffer_.resize(used_ + std::max(bytes, std::min(used_, kFlushBytes)));
  }
  return buffer_.data() + used_;
}

inline void JsonWriter::Put(std::string_view text) {
  std::memcpy(Room(text.size()), text.data(), text.size());
  used_ += text.size();
}

// Nearly every text needs no escapes, and copying it is many times quicker than asking the library.
inline void JsonWriter::PutText(std::string_view text) {
  const char tag = layout_.in_script ? '<' : '"';
  char* next = Room(text.size() + 2);
  *next++ = '"';
  for (const char byte : text) {
    if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\' || byte == tag) [[unlikely]] {
      return Put(layout_.in_script ? ReplaceAll(Dump(text), "<", "\\u003c") : Dump(text));
    }
    *next++ = byte;
  }
  *next = '"';
  used_ += text.size() + 2;
}

template <typename Whole>
void JsonWriter::PutWhole(Whole number) {
  constexpr size_t kMostBytes = 20;
  char* room = Room(kMostBytes);
  used_ += std::to_chars(room, room + kMostBytes, number).ptr - room;
}

void JsonWriter::PutSeconds(uint64_t ns) {
  constexpr uint64_t kNsPerSecond = 1'000'000'000;
  PutWhole(ns / kNsPerSecond);
  const size_t point = used_;
  PutWhole(kNsPerSecond + ns % kNsPerSecond);  // The leading 1 keeps the zeros, and gives way to the point.
  buffer_[point] = '.';
  while (used_ > point + 2 && buffer_[used_ - 1] == '0') --used_;
}

void JsonWriter::PutLineBreak() {
  Put("\n");
  for (int i = 0; i < *line_; ++i) Put(" ");
  line_.reset();
}

inline void JsonWriter::BeginItem() {
  if (std::exchange(after_key_, false)) return;
  if (layout_.indent > 0 && !closers_.empty()) line_ = layout_.indent * closers_.size();
  if (needs_comma_) layout_.spaces && !line_ ? Put(", ") : Put(",");
  if (line_) PutLineBreak();
}

inline void JsonWriter::EndKey() {
  layout_.spaces ? Put(": ") : Put(":");
  after_key_ = true;
}

inline void JsonWriter::EndValue() {
  needs_comma_ = out_ == nullptr || !closers_.empty();
  if (!needs_comma_ && !layout_.in_script) Put("\n");
  if (out_ != nullptr && (closers_.empty() || used_ >= kFlushBytes))
    out_->write(buffer_.data(), static_cast<std::streamsize>(std::exchange(used_, 0)));
}

JsonWriter& JsonWriter::Begin(char opener, char closer) {
  BeginItem();
  Put({&opener, 1});
  closers_ += closer;
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::End() {
  if (layout_.indent > 0 && needs_comma_) line_ = layout_.indent * (closers_.size() - 1);
  if (line_) PutLineBreak();
  Put({&closers_.back(), 1});
  closers_.pop_back();
  EndValue();
  return *this;
}

JsonWriter& JsonWriter::Key(std::string_view key) {
  BeginItem();
  PutText(key);
  EndKey();
  return *this;
}

JsonWriter& JsonWriter::Value(const JsonValue& value) {
  using Kind = JsonValue::Kind;
  if (value.kind_ == Kind::kNested) {
    value.nested_.write(value.nested_.value, *this);
    return *this;
  }
  BeginItem();
  if (value.kind_ == Kind::kVerbatim) Put(value.text_);
  if (value.kind_ == Kind::kText) PutText(value.text_);
  if (value.kind_ == Kind::kSigned) PutWhole(static_cast<int64_t>(value.whole_));
  if (value.kind_ == Kind::kUnsigned) PutWhole(value.whole_);
  if (value.kind_ == Kind::kReal) Put(Dump(value.real_));
  if (value.kind_ == Kind::kSeconds) PutSeconds(value.whole_);
  EndValue();
  return *this;
}

JsonWriter& JsonWriter::Add(JsonMemberList members) {
  for (const JsonMember& member : members) {
    BeginItem();
    Put("\"");
    Put(member.key);
    Put("\"");
    EndKey();
    Value(member.value);
  }
  return *this;
}

JsonWriter& JsonWriter::Array(std::initializer_list<JsonValue> values) {
  return List(values, [&](const JsonValue& value) { Value(value); });
}

std::string ValidUtf8(std::string_view text) { return nlohmann::json::parse(Dump(text)); }

}  // namespace flip::report
