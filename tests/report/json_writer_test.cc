#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "report/json/writer.h"

namespace flip::report {
namespace {

std::string Written(const JsonValue& value, JsonLayout layout = {}) {
  std::ostringstream out;
  JsonWriter(out, layout).Value(value);
  return out.str();
}

TEST(JsonWriterTest, NumbersKeepAllTheirDigits) {
  EXPECT_EQ(Written(std::numeric_limits<uint64_t>::max()), "18446744073709551615\n");
  EXPECT_EQ(Written(std::numeric_limits<int64_t>::min()), "-9223372036854775808\n");
  EXPECT_EQ(Written(0.1 + 0.2), "0.30000000000000004\n");
  EXPECT_EQ(Written(JsonSeconds(0)), "0.0\n");
  EXPECT_EQ(Written(JsonSeconds(3'100'000)), "0.0031\n");
  EXPECT_EQ(Written(JsonSeconds(std::numeric_limits<uint64_t>::max())), "18446744073.709551615\n");
}

TEST(JsonWriterTest, WhatIsUnknownIsNull) {
  for (const JsonValue& value : {JsonValue(std::optional<int>()), JsonSeconds(std::nullopt), NullIfEmpty(""),
                                 NullUnless(false, 1), JsonValue(std::numeric_limits<double>::infinity())}) {
    EXPECT_EQ(Written(value), "null\n");
  }
}

TEST(JsonWriterTest, AnyBytesBecomeAscii) {
  EXPECT_EQ(Written("a\"\\\n\x7f é \xff<"), "\"a\\\"\\\\\\n\\u007f \\u00e9 \\ufffd<\"\n");
  EXPECT_EQ(Written([](JsonWriter& json) { json.BeginObject().Add("\"", 1).End(); }), "{\"\\\"\": 1}\n");
}

TEST(JsonWriterTest, NoTextEndsAScript) {
  EXPECT_EQ(Written("</script>", {.in_script = true}), R"("\u003c/script>")");
}

TEST(JsonWriterTest, LayoutsDifferOnlyInWhiteSpace) {
  const auto value = [](JsonWriter& json) { json.Object({{"a", std::vector{1, 2}}, {"b", JsonObject({})}}); };
  EXPECT_EQ(Written(value), "{\"a\": [1,2], \"b\": {}}\n");
  EXPECT_EQ(Written(value, {.spaces = false}), "{\"a\":[1,2],\"b\":{}}\n");
  EXPECT_EQ(Written(value, {.indent = 1}), "{\n \"a\": [\n  1,\n  2\n ],\n \"b\": {}\n}\n");
}

TEST(JsonWriterTest, ItemsThatAreLeftOutLeaveNoLine) {
  const auto odd = [](JsonWriter& json) {
    json.Lines(std::vector{1, 2, 3, 4}, [&](int number) {
      if (number % 2 == 1) json.Value(number);
    });
  };
  EXPECT_EQ(Written(odd), "[\n  1,\n  3]\n");
}

TEST(JsonWriterTest, ALongListReachesTheStreamBeforeItsEnd) {
  std::ostringstream out;
  JsonWriter json(out, {.spaces = false});
  std::string expected = "[0";
  json.BeginArray().Value(0);
  for (int number = 1; number < 100'000; ++number) {
    json.Value(number);
    expected += "," + std::to_string(number);
  }
  EXPECT_GT(out.str().size(), expected.size() / 2);
  json.End();
  EXPECT_EQ(out.str(), expected + "]\n");
}

}  // namespace
}  // namespace flip::report
