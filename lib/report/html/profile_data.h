// The data of a page that every profile has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/run/profile.h"
#include "analysis/run/sources.h"
#include "report/html/columns.h"

namespace flip::report::html {

// Of a shortened name. The whole one appears on demand.
inline constexpr size_t kLabelWidth = 56;

// A page holds only the functions that appear in the run, and refers to each by its row.
class FunctionRows {
 public:
  explicit FunctionRows(const analysis::Profile& profile);

  [[nodiscard]] const std::vector<analysis::FunctionId>& ids() const { return ids_; }
  uint32_t operator[](analysis::FunctionId id) const { return rows_[id]; }

  // Their rows, as a JsonValue.
  [[nodiscard]] auto Of(const std::vector<analysis::FunctionId>& ids) const {
    return JsonList(ids, [this](analysis::FunctionId id) { return rows_[id]; });
  }

 private:
  std::vector<analysis::FunctionId> ids_;
  std::vector<uint32_t> rows_;
};

std::string CommandLine(const analysis::Profile& profile);

// The nodes, and the name and kind of each function.
void WriteTree(const analysis::Profile& profile, const FunctionRows& rows, JsonWriter& json);
Columns FunctionData(const analysis::Profile& profile, const FunctionRows& rows, analysis::Sources& sources);
Columns EdgeData(const analysis::Profile& profile, const FunctionRows& rows);
Columns TableData(const analysis::Profile& profile, const FunctionRows& rows);  // Those of services.
Columns HistoryData(const analysis::Profile& profile);

// Its size, its overhead and what went wrong. Notes on binaries are those that `sources` has gathered so far.
void WriteRun(const analysis::Profile& profile, const FunctionRows& rows, const analysis::Sources& sources,
              JsonWriter& json);

}  // namespace flip::report::html
