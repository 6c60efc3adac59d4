// speedscope's own JSON: each call path is one sample, which weighs its self time.

#include <absl/strings/str_join.h>

#include <ostream>
#include <span>

#include "report/export/exports.h"
#include "report/export/labels.h"
#include "report/json/json_text.h"

namespace flip::report {
namespace {

// A function's frame has its id. The root's stands for the time in no function.
void WriteFrames(const ExportedRun& run, std::ostream& out) {
  out << R"({"name": ")" << kUnattributed << R"("})";
  for (const analysis::Function& function : std::span(run.profile.functions).subspan(1)) {
    out << ",\n  {\"name\": " << JsonString(function.name);
    if (const auto source = function.ran ? run.sources.Locate(function) : std::nullopt) {
      out << R"(, "file": )" << JsonString(source->file);
      if (source->line > 0) out << R"(, "line": )" << source->line;
    }
    out << '}';
  }
}

}  // namespace

void WriteSpeedscope(const ExportedRun& run, std::ostream& out) {
  const std::string name = JsonString(CommandOf(run.profile));
  out << R"({"$schema": "https://www.speedscope.app/file-format-schema.json", "exporter": "FLIP", "name": )"
      << name << ",\n \"shared\": {\"frames\": [\n  ";
  WriteFrames(run, out);
  out << "]},\n \"profiles\": [{\"type\": \"sampled\", \"name\": " << name
      << R"(, "unit": "nanoseconds", "startValue": 0, "endValue": )" << run.profile.total_ns()
      << ",\n  \"samples\": [";
  std::vector<uint64_t> weights;
  for (analysis::NodeIndex node = 0; node < run.tree.nodes().size(); ++node) {
    if (run.tree[node].figures.self_ns == 0) continue;
    std::vector<analysis::FunctionId> path = run.tree.PathTo(node);
    if (path.empty()) path.push_back(analysis::kRootFunction);
    out << (weights.empty() ? "\n  [" : ",\n  [") << absl::StrJoin(path, ",") << ']';
    weights.push_back(run.tree[node].figures.self_ns);
  }
  out << "],\n  \"weights\": [" << absl::StrJoin(weights, ",") << "]}]}\n";
}

}  // namespace flip::report
