#include "report/json/cells.h"

#include <array>

#include "report/fields.h"

namespace flip::report {
namespace {

struct ToJson {
  JsonValue operator()(std::monostate /*unknown*/) const { return nullptr; }
  JsonValue operator()(analysis::Duration time) const { return JsonSeconds(time.ns); }
  JsonValue operator()(const auto& value) const { return value; }
};

}  // namespace

JsonValue JsonCell(const analysis::Cell& cell) { return std::visit(ToJson(), cell); }

JsonWriter& AddFields(const Fields& fields, JsonWriter& json) {
  for (const Field& field : fields) json.Add(field.name, JsonCell(field.cell));
  return json;
}

void WriteTablesJson(const analysis::Profile& profile, const View& view, JsonWriter& json) {
  static constexpr std::array kUnits = {"count", "bytes", "s"};
  static constexpr std::array kMerges = {"sum", "min", "max"};
  const auto write_column = [&](const analysis::Table::Column& column) {
    json.Object({{"name", column.name},
                 {"unit", kUnits.at(static_cast<size_t>(column.unit))},
                 {"merge", kMerges.at(static_cast<size_t>(column.merge))},
                 {"label", LabelName(column.label)}});
  };
  json.List(profile.tables, [&](const analysis::Table& table) {
    json.Line(2).BeginObject().Add({{"name", table.name}, {"title", table.title}});
    json.Key("columns").List(table.columns, write_column);
    const auto write_row = [&](const auto* row) {
      json.Value(JsonFields(TableFields(profile, table, *row)));
    };
    json.Key("rows").Lines(TableRows(profile, view, table), write_row, 3).End();
  });
}

}  // namespace flip::report
