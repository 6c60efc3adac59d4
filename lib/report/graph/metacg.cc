#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <unordered_map>
#include <vector>

#include "report/graph/graph_formats.h"
#include "report/json/writer.h"

namespace flip::report {
namespace {

using analysis::CallGraph;
using analysis::GraphCall;
using analysis::GraphFunction;
using analysis::GraphIndex;

class Writer {
 public:
  Writer(const CallGraph& graph, MetaCgVersion version, std::ostream& out)
      : graph_(graph), by_name_(version == MetaCgVersion::k2), json_(out) {
    if (by_name_) {
      NameVertices();
      return;
    }
    for (GraphIndex index = 0; index < graph.functions.size(); ++index) ids_.push_back(absl::StrCat(index));
  }

  void Write(const std::string& flip_version) {
    json_.BeginObject().Key("_MetaCG");
    json_.Object({{"version", by_name_ ? "2.0" : "4.0"},
                  {"generator", JsonObject({{"name", "FLIP"}, {"version", flip_version}, {"sha", ""}})}});
    json_.Line(0).Key("flip").BeginObject().Key("modules");
    json_.List(graph_.modules, [&](const analysis::Module& module) {
      json_.Object({{"name", module.name},
                    {"path", module.path},
                    {"buildId", absl::BytesToHexString(module.build_id)},
                    {"sledFunctions", module.sled_functions}});
    });
    json_.End().Line(0).Key("_CG").BeginObject();
    if (!by_name_) json_.Key("meta").Object({}).Key("nodes").BeginObject();
    for (GraphIndex index = 0; index < ids_.size(); ++index) {
      json_.Line(0).Key(ids_[index]).BeginObject();
      by_name_ ? AddVersion2(index) : AddVersion4(index);
      AddMeta(index);
      json_.End();
    }
    json_.Line(0).End().End();
    if (!by_name_) json_.End();
  }

 private:
  // Version 2 knows a function by its name alone, so namesakes are numbered: f, f#2, f#3.
  void NameVertices() {
    std::unordered_map<std::string, uint32_t> uses;
    callers_.resize(graph_.functions.size());
    for (GraphIndex index = 0; index < graph_.functions.size(); ++index) {
      const GraphFunction& function = graph_.functions[index];
      const std::string name = ValidUtf8(function.symbol);
      std::string id = name;
      if (uint32_t& count = uses[id]; count++ > 0) {
        --count;
        do {
          id = absl::StrCat(name, "#", ++count);
        } while (!uses.try_emplace(id, 1).second);
      }
      ids_.push_back(std::move(id));
      for (const GraphCall& call : function.calls) callers_[call.callee].push_back(index);
    }
  }

  void AddIds(std::string_view key, const std::vector<GraphIndex>& functions) {
    json_.Key(key).List(functions, [&](GraphIndex function) { json_.Value(ids_[function]); });
  }

  void AddOwnFields(GraphIndex index) {
    const GraphFunction& function = graph_.functions[index];
    json_.Key("flip").BeginObject();
    if (by_name_ && ValidUtf8(function.symbol) != ids_[index]) json_.Add("symbol", function.symbol);
    if (!function.aliases.empty()) json_.Add("aliases", function.aliases);
    if (function.module) json_.Add({{"module", function.module}, {"address", function.address}});
    if (function.bytes > 0) {
      json_.Add({{"bytes", function.bytes}, {"loops", function.loops}, {"hasSleds", function.has_sleds}});
      json_.Add("hasIndirectTailCalls", function.has_indirect_tail_calls);
    }
    json_.Add("inlinedAnywhere", function.inlined);
    if (!function.inlined_into.empty()) AddIds("inlinedInto", function.inlined_into);
    for (const analysis::CallKind& kind : analysis::kCallKinds) {
      std::vector<GraphIndex> callees;
      for (const GraphCall& call : function.calls) {
        if (call.*kind.flag) callees.push_back(call.callee);
      }
      if (!callees.empty()) AddIds(kind.name, callees);
    }
    json_.End();
  }

  void AddMeta(GraphIndex index) {
    const GraphFunction& function = graph_.functions[index];
    json_.Key("meta").BeginObject().Key("fileProperties").BeginObject();
    if (by_name_) json_.Add("origin", function.file);
    json_.Add("systemInclude", function.in_system_header).End();
    if (function.has_body) {
      json_.Add({{"numStatements", function.statements},
                 {"loopDepth", function.loop_depth},
                 {"numOperations", JsonObject({{"numberOfIntOps", function.integer_operations},
                                               {"numberOfFloatOps", function.float_operations},
                                               {"numberOfControlFlowOps", function.control_operations},
                                               {"numberOfMemoryAccesses", function.memory_operations}})},
                 {"containsPointerCall", function.has_indirect_calls}});
    }
    if (function.declared_inline) json_.Add("isInlined", function.declared_inline);
    AddOwnFields(index);
    json_.End();
  }

  // Virtual calls already lead to their possible targets, so no function needs to override another.
  void AddVersion2(GraphIndex index) {
    const GraphFunction& function = graph_.functions[index];
    json_.Add({{"hasBody", function.has_body}, {"isVirtual", false}, {"doesOverride", false}});
    json_.Key("overrides").Array({}).Key("overriddenBy").Array({});
    json_.Key("callees").List(function.calls, [&](const GraphCall& call) { json_.Value(ids_[call.callee]); });
    AddIds("callers", callers_[index]);
  }

  void AddVersion4(GraphIndex index) {
    const GraphFunction& function = graph_.functions[index];
    json_.Add({{"functionName", function.symbol}, {"origin", NullIfEmpty(function.file)}});
    json_.Add("hasBody", function.has_body).Key("callees").BeginObject();
    for (const GraphCall& call : function.calls) json_.Key(ids_[call.callee]).Object({});
    json_.End();
  }

  const CallGraph& graph_;
  bool by_name_;
  JsonWriter json_;
  std::vector<std::string> ids_;
  std::vector<std::vector<GraphIndex>> callers_;
};

}  // namespace

void WriteMetaCg(const CallGraph& graph, MetaCgVersion version, const std::string& flip_version,
                 std::ostream& out) {
  Writer(graph, version, out).Write(flip_version);
}

}  // namespace flip::report
