// Cells, rows and tables as JSON.
#pragma once

#include "report/json/writer.h"
#include "report/rows.h"
#include "report/view.h"

namespace flip::report {

// It refers to the cell.
JsonValue JsonCell(const analysis::Cell& cell);

// As members of the open object.
JsonWriter& AddFields(const Fields& fields, JsonWriter& json);

// An object as the value of a member.
inline auto JsonFields(const Fields& fields) {
  return [&fields](JsonWriter& json) { AddFields(fields, json.BeginObject()).End(); };
}

// An array of the services' tables, each with its name, title, columns and rows.
void WriteTablesJson(const analysis::Profile& profile, const View& view, JsonWriter& json);

}  // namespace flip::report
