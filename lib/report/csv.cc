#include "report/csv.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <ostream>
#include <string>
#include <vector>

#include "report/fields.h"
#include "report/prefetch.h"

namespace flip::report {
namespace {

using analysis::Calls;
using analysis::Function;
using analysis::FunctionId;
using analysis::Profile;

constexpr const char* kRowColumns = "name,symbol,calls,calls_exact,self_s,total_s,time,self_time";

class CsvWriter {
 public:
  CsvWriter(const Profile& profile, std::ostream& out)
      : profile_(profile), out_(out), name_cells_(profile.functions.size()) {}

  void WriteFlat(const View& view, analysis::Sources& sources) {
    out_ << kRowColumns << ",module,address,file,line,tier,tier_changes,timed_calls,samples,aliases\n";
    for (const FunctionId id : FlatRows(profile_, view)) {
      const Function& function = profile_.functions[id];
      const SourceLocation location = sources.Locate(function).value_or(SourceLocation{});
      AddRow(id, function.figures);
      if (function.module) {
        absl::StrAppend(&line_, ",", CsvCell(profile_.modules[*function.module].name), ",", function.address);
      } else {
        line_ += ",,";
      }
      absl::StrAppend(&line_, ",", CsvCell(location.file), ",",
                      location.line == 0 ? "" : absl::StrCat(location.line));
      absl::StrAppend(&line_, ",", function.tier ? TierName(*function.tier) : "", ",", function.tier_changes);
      absl::StrAppend(&line_, ",", function.figures.timed_calls, ",", function.figures.samples);
      absl::StrAppend(&line_, ",", CsvCell(absl::StrJoin(function.aliases, " ")));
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
    absl::StrAppend(&line_, ",", BasisName(figures.time), ",", BasisName(figures.self_time));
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
  if (view.tree) {
    writer.WriteTree(view);
  } else if (view.callers_of || view.callees_of) {
    writer.WriteEdges(view);
  } else {
    writer.WriteFlat(view, sources);
  }
}

}  // namespace flip::report
