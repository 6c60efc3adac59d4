#include "analysis/select/model/recording.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/graph/load_graph.h"
#include "analysis/run/load.h"
#include "analysis/run/names/linker_names.h"
#include "analysis/run/names/lookup.h"
#include "base/error.h"
#include "base/names/demangle.h"

namespace flip::analysis::selection {
namespace {

void TakeGraphFromProfile(Recording& recording) {
  const Profile& profile = recording.profile;
  recording.graph = std::make_shared<CallGraph>();
  recording.graph->modules = profile.modules;
  recording.matches.resize(profile.functions.size());
  for (FunctionId id = kFirstRealFunction; id < profile.functions.size(); ++id) {
    const Function& function = profile.functions[id];
    if (function.is_region()) continue;
    recording.matches[id] = recording.graph->functions.size();
    GraphFunction& vertex = recording.graph->functions.emplace_back();
    vertex.symbol = function.symbol.empty() ? function.name : function.symbol;
    vertex.aliases = function.aliases;
    vertex.module = function.module;
    vertex.address = function.address;
    vertex.has_body = vertex.has_sleds = function.tier.has_value() && !function.role;
  }
}

// All that debug information says of a C++ function that is private to its file and inlined everywhere.
std::string PlainNameAndFile(const GraphFunction& function) {
  const std::string name = "::" + BareName(Demangle(WithoutCloneSuffix(function.symbol)));
  return name.substr(name.rfind("::")) + ' ' + function.file;
}

// GCC's debug information tells how a function was declared only if it was inlined, which none is in a
// survey.
void CopyDeclarations(const CallGraph& optimised, CallGraph& survey) {
  absl::flat_hash_map<std::string, bool> declared_inline;
  for (const GraphFunction& function : optimised.functions) {
    if (!function.declared_inline) continue;
    const bool has_symbol = function.has_body || function.symbol.starts_with("_Z");
    const std::string key = has_symbol ? SourceLevelName(function.symbol) : PlainNameAndFile(function);
    // Among namesakes, having hooks is the safe guess.
    declared_inline.try_emplace(key, true).first->second &= *function.declared_inline;
  }
  for (GraphFunction& function : survey.functions) {
    if (function.declared_inline || !function.has_sleds) continue;
    auto found = declared_inline.find(SourceLevelName(function.symbol));
    if (found == declared_inline.end()) found = declared_inline.find(PlainNameAndFile(function));
    if (found != declared_inline.end()) function.declared_inline = found->second;
  }
}

class Loader {
 public:
  Loader(bool needs_graph, const Progress& progress, std::vector<std::string>& warnings)
      : needs_graph_(needs_graph), progress_(progress), warnings_(warnings) {}

  Recording Load(const std::string& path, const std::shared_ptr<CallGraph>& graph,
                 const std::string& graph_path) {
    Recording recording{path, LoadRecordedPart(path, progress_), graph, {}};
    if (std::ranges::any_of(recording.profile.processes,
                            [](const Process& process) { return process.unrecorded != Unrecorded{}; }))
      warnings_.push_back(path +
                          " leaves out part of its run, so the filter fits only the part that was recorded");
    Sources sources(recording.profile.modules);
    NameFunctions(recording.profile, sources);
    if (!graph && !needs_graph_) return recording;
    if (!graph) recording.graph = GraphOfBinaries(recording);
    if (recording.graph) {
      recording.matches =
          MatchProfile(*recording.graph, recording.profile, path, graph ? graph_path : "its binaries");
    } else {
      TakeGraphFromProfile(recording);
    }
    AddObservedCalls(*recording.graph, recording.profile, recording.matches);
    return recording;
  }

 private:
  std::shared_ptr<CallGraph> GraphOfBinaries(const Recording& recording) {
    const std::vector<Module>& modules = recording.profile.modules;
    for (const auto& [known_modules, graph] : graphs_) {
      if (known_modules == modules) return graph;
    }
    try {
      return graphs_.emplace_back(modules, std::make_shared<CallGraph>(GraphOfModules(modules))).second;
    } catch (const Error& error) {
      warnings_.push_back(
          "Callers come from the tree of " + recording.path +
          " alone, and what was inlined is unknown; --graph FILE can stand in for its binaries (" +
          error.what() + ")");
      return nullptr;
    }
  }

  bool needs_graph_;
  const Progress& progress_;
  std::vector<std::string>& warnings_;
  std::vector<std::pair<std::vector<Module>, std::shared_ptr<CallGraph>>> graphs_;
};

}  // namespace

std::vector<Workload> LoadWorkloads(const WorkloadFiles& files, const Progress& progress,
                                    std::vector<std::string>& warnings) {
  std::shared_ptr<CallGraph> graph;
  if (!files.graph.empty()) graph = std::make_shared<CallGraph>(ReadGraph(files.graph));
  Loader loader(files.needs_graph || !files.surveys.empty(), progress, warnings);
  std::vector<Workload> workloads;
  for (size_t index = 0; index < files.profiles.size(); ++index) {
    workloads.push_back({loader.Load(files.profiles[index], graph, files.graph), std::nullopt});
    if (files.surveys.empty()) continue;
    Workload& workload = workloads.back();
    workload.survey = loader.Load(files.surveys[index], nullptr, "");
    CopyDeclarations(*workload.run.graph, *workload.survey->graph);
  }
  return workloads;
}

}  // namespace flip::analysis::selection
