// speedscope's own JSON: each call path is one sample, which weighs its self time.

#include <span>

#include "report/export/exports.h"
#include "report/export/labels.h"
#include "report/json/writer.h"

namespace flip::report {
namespace {

// A function's frame has its id. The root's stands for the time in no function.
void WriteFrames(const ExportedRun& run, JsonWriter& json) {
  json.BeginArray().Line(2).Object({{"name", kUnattributed}});
  for (const analysis::Function& function : std::span(run.profile.functions).subspan(1)) {
    json.Line(2).BeginObject().Add("name", function.name);
    if (const auto source = function.ran ? run.sources.Locate(function) : std::nullopt) {
      json.Add("file", source->file);
      if (source->line > 0) json.Add("line", source->line);
    }
    json.End();
  }
  json.End();
}

}  // namespace

void WriteSpeedscope(const ExportedRun& run, std::ostream& out) {
  const std::string name = CommandOf(run.profile);
  JsonWriter json(out);
  json.BeginObject().Add({{"$schema", "https://www.speedscope.app/file-format-schema.json"},
                          {"exporter", "FLIP"},
                          {"name", name}});
  WriteFrames(run, json.Line(1).Key("shared").BeginObject().Key("frames"));
  json.End().Line(1).Key("profiles").BeginArray().BeginObject();
  json.Add({{"type", "sampled"},
            {"name", name},
            {"unit", "nanoseconds"},
            {"startValue", 0},
            {"endValue", run.profile.total_ns()}});
  json.Line(2).Key("samples").BeginArray();
  std::vector<uint64_t> weights;
  for (analysis::NodeIndex node = 0; node < run.tree.nodes().size(); ++node) {
    if (run.tree[node].figures.self_ns == 0) continue;
    std::vector<analysis::FunctionId> path = run.tree.PathTo(node);
    if (path.empty()) path.push_back(analysis::kRootFunction);
    json.Line(2).Value(path);
    weights.push_back(run.tree[node].figures.self_ns);
  }
  json.End().Line(2).Add("weights", weights).End().End().End();
}

}  // namespace flip::report
