// The tables of a page's data.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "report/json/writer.h"

namespace flip::report::html {

inline constexpr JsonLayout kPageLayout = {.spaces = false, .in_script = true};

// Rows that all have the same keys, written as one list for each key: a third of the size of a list of
// objects. The script's rowsOf() turns them back.
class Columns {
 public:
  void Add(JsonMemberList row) {
    for (size_t i = 0; const JsonMember& member : row) {
      if (i == columns_.size()) columns_.emplace_back(member.key, kPageLayout);
      columns_[i++].second.Value(member.value);
    }
  }

  JsonWriter& AddTo(JsonWriter& json) const {
    for (const auto& [key, values] : columns_) json.Key(key).Array({JsonVerbatim(values.text())});
    return json;
  }

  // Makes it a JsonValue: an object of the lists.
  void operator()(JsonWriter& json) const { AddTo(json.BeginObject()).End(); }

 private:
  std::vector<std::pair<std::string_view, JsonWriter>> columns_;
};

}  // namespace flip::report::html
