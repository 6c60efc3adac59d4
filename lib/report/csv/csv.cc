#include "report/csv/csv.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "report/fields.h"
#include "report/job_fields.h"
#include "report/prefetch.h"

namespace flip::report {
namespace {

using analysis::Calls;
using analysis::Function;
using analysis::FunctionId;
using analysis::Profile;

constexpr const char* kRowColumns = "name,symbol,calls,calls_exact,self_s,total_s,time,self_time,role";

// Both of these are empty where they do not apply.
constexpr std::string_view kIterationColumns = "iterations,iteration_min_s,iteration_mean_s,iteration_max_s";
constexpr std::string_view kSpreadColumns =
    "self_min_s,self_mean_s,self_max_s,self_imbalance,self_max_rank,"
    "total_min_s,total_mean_s,total_max_s,total_imbalance,total_max_rank,"
    "calls_min,calls_mean,calls_max,calls_imbalance,calls_max_rank";

std::string EmptyCells(std::string_view columns) {
  return std::string(std::ranges::count(columns, ','), ',');
}

std::string SpreadCells(const Profile& profile, FunctionId id) {
  const analysis::Job& job = profile.job;
  if (job.ranks.empty()) return EmptyCells(kSpreadColumns);
  const analysis::Spreads& spreads = job.spreads[id];
  Fields calls = CallSpreadFields(spreads.calls, job);
  if (profile.functions[id].figures.calls.kind == Calls::Kind::kUnknown) {
    for (Field& field : calls) field.value.reset();
  }
  return absl::StrCat(CsvCells(TimeSpreadFields(spreads.self_ns, job)), ",",
                      CsvCells(TimeSpreadFields(spreads.total_ns, job)), ",", CsvCells(calls));
}

void WriteHeading(const Fields& fields, std::ostream& out) {
  out << absl::StrJoin(fields, ",", [](std::string* text, const Field& field) { text->append(field.name); })
      << '\n';
}

void WriteRanks(const Profile& profile, std::ostream& out) {
  const std::vector<analysis::RankFigures> ranks = analysis::FiguresByRank(profile);
  if (!ranks.empty()) WriteHeading(RankFields(ranks.front()), out);
  for (const analysis::RankFigures& rank : ranks) out << CsvCells(RankFields(rank)) << '\n';
}

void WriteMpiCalls(const Profile& profile, const View& view, std::ostream& out) {
  WriteHeading(MpiCallFields({}, profile.job), out);
  for (const analysis::MpiCall& call : MpiRows(profile, view))
    out << CsvCells(MpiCallFields(call, profile.job)) << '\n';
}

class CsvWriter {
 public:
  CsvWriter(const Profile& profile, std::ostream& out)
      : profile_(profile), out_(out), name_cells_(profile.functions.size()) {}

  void WriteFlat(const View& view, analysis::Sources& sources) {
    out_ << kRowColumns << ",module,address,file,line,tier,tier_changes,timed_calls,samples,aliases,"
         << kIterationColumns << ',' << kSpreadColumns << '\n';
    for (const FunctionId id : FlatRows(profile_, view)) {
      const Function& function = profile_.functions[id];
      const SourceLocation location = sources.Locate(function).value_or(SourceLocation{});
      AddRow(id, function.figures);
      if (function.module && !function.is_region()) {
        absl::StrAppend(&line_, ",", CsvCell(profile_.modules[*function.module].name), ",", function.address);
      } else {
        line_ += ",,";
      }
      absl::StrAppend(&line_, ",", CsvCell(location.file), ",",
                      location.line == 0 ? "" : absl::StrCat(location.line));
      absl::StrAppend(&line_, ",", function.tier ? TierName(*function.tier) : "", ",", function.tier_changes);
      absl::StrAppend(&line_, ",", function.figures.timed_calls, ",", function.figures.samples);
      absl::StrAppend(&line_, ",", CsvCell(absl::StrJoin(function.aliases, " ")));
      absl::StrAppend(&line_, ",",
                      function.iterations ? CsvCells(IterationFields(*function.iterations))
                                          : EmptyCells(kIterationColumns));
      absl::StrAppend(&line_, ",", SpreadCells(profile_, id));
      EndLine();
    }
  }

  void WriteTree(const View& view) {
    out_ << "id,parent,depth," << kRowColumns << ",recursive\n";
    const std::vector<analysis::NodeIndex> rows = TreeRows(profile_, view);
    for (size_t i = 0; i < rows.size(); ++i) {
      PrefetchNodes(profile_, std::span(rows).subspan(i), name_cells_);
      const analysis::Node& node = profile_.nodes[rows[i]];
      absl::StrAppend(&line_, rows[i], ",");
      if (node.parent != analysis::kRootNode) absl::StrAppend(&line_, node.parent);
      absl::StrAppend(&line_, ",", node.depth - 1, ",");
      AddRow(node.function, node.figures);
      line_ += node.recursive ? ",true" : ",false";
      EndLine();
    }
  }

  void WriteEdges(const View& view) {
    out_ << "relation," << kRowColumns << "\n";
    for (const auto& [relation, edges] : {std::pair("caller,", CallerRows(profile_, view)),
                                          std::pair("callee,", CalleeRows(profile_, view))}) {
      for (const analysis::Edge& edge : edges) {
        line_ += relation;
        AddRow(edge.neighbour, edge.figures);
        EndLine();
      }
    }
  }

 private:
  void AddRow(FunctionId id, const analysis::Figures& figures) {
    const Function& function = profile_.functions[id];
    if (name_cells_[id].empty())
      name_cells_[id] = absl::StrCat(CsvCell(function.name), ",", CsvCell(function.symbol), ",");
    line_ += name_cells_[id];
    if (figures.calls.kind != Calls::Kind::kUnknown) absl::StrAppend(&line_, figures.calls.count);
    line_ += figures.calls.kind == Calls::Kind::kExact ? ",true," : ",false,";
    AppendSeconds(line_, figures.self_ns);
    line_ += ',';
    AppendSeconds(line_, figures.total_ns);
    absl::StrAppend(&line_, ",", BasisName(figures.time), ",", BasisName(figures.self_time), ",",
                    function.role ? RoleName(*function.role) : "");
  }

  void EndLine() {
    line_ += '\n';
    out_ << line_;
    line_.clear();
  }

  const Profile& profile_;
  std::ostream& out_;
  std::vector<std::string> name_cells_;
  std::string line_;
};

}  // namespace

void WriteCsv(const Profile& profile, const View& view, analysis::Sources& sources, std::ostream& out) {
  CsvWriter writer(profile, out);
  if (view.ranks) {
    WriteRanks(profile, out);
  } else if (view.mpi) {
    WriteMpiCalls(profile, view, out);
  } else if (view.tree) {
    writer.WriteTree(view);
  } else if (view.callers_of || view.callees_of) {
    writer.WriteEdges(view);
  } else {
    writer.WriteFlat(view, sources);
  }
}

}  // namespace flip::report
