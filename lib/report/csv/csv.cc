#include "report/csv/csv.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "report/device_rows.h"
#include "report/fields.h"
#include "report/json/cells.h"
#include "report/lines.h"
#include "report/prefetch.h"

namespace flip::report {
namespace {

using analysis::Cell;
using analysis::FigureColumn;
using analysis::Function;
using analysis::FunctionId;
using analysis::Profile;

// Both of these are empty where they do not apply.
constexpr std::string_view kIterationColumns =
    "iterations,iteration_min_s,iteration_mean_s,iteration_max_s,iteration_min_at_most_s,iteration_max_at_"
    "least_s";
constexpr std::string_view kSpreadColumns =
    "self_min_s,self_mean_s,self_max_s,self_imbalance,self_max_rank,"
    "total_min_s,total_mean_s,total_max_s,total_imbalance,total_max_rank,"
    "calls_min,calls_mean,calls_max,calls_imbalance,calls_max_rank";

std::string Heading(const Fields& fields) {
  return absl::StrJoin(fields, ",", [](std::string* text, const Field& field) { text->append(field.name); });
}

// The columns that functions, nodes and edges share.
std::string RowHeading() {
  std::string heading = "name,symbol,";
  for (const FigureColumn& column : analysis::kFigureColumns) {
    if (column.shown == FigureColumn::Shown::kEverywhere) heading.append(column.name) += ',';
  }
  return heading + "role";
}

class CsvWriter {
 public:
  CsvWriter(const Profile& profile, std::ostream& out)
      : profile_(profile), out_(out), name_cells_(profile.functions.size()) {}

  // `blank` gives the heading, as there may be no item.
  template <typename Items, typename ToFields>
  void WriteRows(const Fields& blank, const Items& items, ToFields to_fields) {
    out_ << Heading(blank) << '\n';
    for (const auto& item : items) {
      AddFields(to_fields(item));
      EndLine();
    }
  }

  void WriteFlat(const View& view, analysis::Sources& sources) {
    out_ << RowHeading() << ',' << Heading(FunctionFields(profile_, {}, sources)) << ",aliases,"
         << kIterationColumns << ',' << kSpreadColumns << '\n';
    for (const FunctionId id : FlatRows(profile_, view)) {
      const Function& function = profile_.functions[id];
      AddRow(id, function.figures);
      AddFields(FunctionFields(profile_, function, sources));
      Add(absl::StrJoin(function.aliases, " "));
      function.iterations ? AddFields(IterationFields(function)) : Skip(kIterationColumns);
      profile_.job.ranks.empty() ? Skip(kSpreadColumns) : AddSpreads(id);
      EndLine();
    }
  }

  void WriteTree(const View& view) {
    out_ << "id,parent,depth," << RowHeading() << ",recursive\n";
    const std::vector<analysis::NodeIndex> rows = TreeRows(profile_, view);
    for (size_t i = 0; i < rows.size(); ++i) {
      PrefetchNodes(profile_, std::span(rows).subspan(i), name_cells_);
      const analysis::Node& node = profile_.nodes[rows[i]];
      Add(rows[i]);
      Add(analysis::CellIf(node.parent != analysis::kRootNode, node.parent));
      Add(node.depth - 1U);
      AddRow(node.function, node.figures);
      Add(node.recursive);
      EndLine();
    }
  }

  void WriteEdges(const View& view) {
    out_ << "relation," << RowHeading() << "\n";
    for (const auto& [relation, edges] :
         {std::pair("caller", CallerRows(profile_, view)), std::pair("callee", CalleeRows(profile_, view))}) {
      for (const analysis::Edge& edge : edges) {
        Add(relation);
        AddRow(edge.neighbour, edge.figures);
        EndLine();
      }
    }
  }

 private:
  void Add(const Cell& cell) {
    if (const auto* number = std::get_if<uint64_t>(&cell)) {
      absl::StrAppend(&line_, *number);
    } else if (const auto* time = std::get_if<analysis::Duration>(&cell)) {
      AppendSeconds(line_, time->ns);
    } else if (const auto* flag = std::get_if<bool>(&cell)) {
      line_ += *flag ? "true" : "false";
    } else if (const auto* word = std::get_if<const char*>(&cell)) {
      line_ += *word;
    } else if (const auto* text = std::get_if<std::string>(&cell)) {
      line_ += CsvCell(*text);
    } else if (const auto* path = std::get_if<std::vector<std::string>>(&cell)) {
      line_ += CsvCell(absl::StrJoin(*path, kPathSeparator));
    } else if (!std::holds_alternative<std::monostate>(cell)) {
      line_ += JsonWriter().Value(JsonCell(cell)).text();  // The rest is spelled as in JSON.
    }
    line_ += ',';
  }

  void AddFields(const Fields& fields) {
    for (const Field& field : fields) Add(field.cell);
  }

  void Skip(std::string_view columns) { line_.append(std::ranges::count(columns, ',') + 1, ','); }

  void AddRow(FunctionId id, const analysis::Figures& figures) {
    const Function& function = profile_.functions[id];
    if (name_cells_[id].empty())
      name_cells_[id] = absl::StrCat(CsvCell(function.name), ",", CsvCell(function.symbol), ",");
    line_ += name_cells_[id];
#pragma GCC unroll 32
    for (const FigureColumn& column : analysis::kFigureColumns) {
      if (column.shown == FigureColumn::Shown::kEverywhere) Add(column.value(figures));
    }
    Add(function.role ? RoleName(*function.role) : Cell());
  }

  void AddSpreads(FunctionId id) {
    const analysis::Spreads& spreads = profile_.job.spreads[id];
    AddFields(TimeSpreadFields(spreads.self_ns, profile_.job));
    AddFields(TimeSpreadFields(spreads.total_ns, profile_.job));
    const bool knows_calls = profile_.functions[id].figures.calls.kind != analysis::Calls::Kind::kUnknown;
    for (const Field& field : CallSpreadFields(spreads.calls, profile_.job))
      Add(analysis::CellIf(knows_calls, field.cell));
  }

  void EndLine() {
    line_.back() = '\n';
    out_ << line_;
    line_.clear();
  }

  const Profile& profile_;
  std::ostream& out_;
  std::vector<std::string> name_cells_;
  std::string line_;  // Each cell ends in a comma.
};

}  // namespace

void WriteCsv(const Profile& profile, const View& view, analysis::Sources& sources, std::ostream& out) {
  CsvWriter writer(profile, out);
  if (view.ranks) {
    const std::vector<analysis::RankFigures> ranks = analysis::FiguresByRank(profile);
    if (!ranks.empty()) writer.WriteRows(RankFields(ranks.front()), ranks, RankFields);
  } else if (view.mpi) {
    const auto fields = [&](const analysis::MpiCall& call) { return MpiCallFields(call, profile.job); };
    writer.WriteRows(fields({}), MpiRows(profile, view), fields);
  } else if (view.gpu) {
    const auto fields = [&](const analysis::DeviceWork* work) { return WorkPathFields(profile, *work); };
    const analysis::DeviceWork blank;
    writer.WriteRows(fields(&blank), WorkPathRows(profile, view), fields);
  } else if (view.lines != nullptr) {
    const analysis::SourceTime blank;
    writer.WriteRows(LineFields(&blank), SourceRows(view.lines->lines, view), LineFields);
  } else if (view.table != nullptr) {
    const auto fields = [&](const analysis::Table::Row* row) {
      return TableFields(profile, *view.table, *row);
    };
    const analysis::Table::Row blank{.key = {}, .values = std::vector<uint64_t>(view.table->columns.size())};
    writer.WriteRows(fields(&blank), TableRows(profile, view, *view.table), fields);
  } else if (view.tree) {
    writer.WriteTree(view);
  } else if (view.callers_of || view.callees_of) {
    writer.WriteEdges(view);
  } else {
    writer.WriteFlat(view, sources);
  }
}

}  // namespace flip::report
