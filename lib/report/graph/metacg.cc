#include "report/graph/metacg.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <ostream>
#include <unordered_map>
#include <vector>

#include "report/json/json_text.h"

namespace flip::report {
namespace {

using analysis::CallGraph;
using analysis::GraphCall;
using analysis::GraphFunction;
using analysis::GraphIndex;

// A JSON object or array whose members come as text.
class List {
 public:
  template <typename... Parts>
  void Add(const Parts&... parts) {
    absl::StrAppend(&text_, text_.empty() ? "" : ", ", parts...);
  }
  template <typename Value>
  void Set(const char* key, const Value& value) {
    Add("\"", key, "\": ", value);
  }
  [[nodiscard]] bool empty() const { return text_.empty(); }
  [[nodiscard]] std::string AsObject() const { return '{' + text_ + '}'; }
  [[nodiscard]] std::string AsArray() const { return '[' + text_ + ']'; }

 private:
  std::string text_;
};

class Writer {
 public:
  Writer(const CallGraph& graph, MetaCgVersion version)
      : graph_(graph), by_name_(version == MetaCgVersion::k2) {
    if (by_name_) {
      NameNodes();
      return;
    }
    for (GraphIndex index = 0; index < graph.functions.size(); ++index)
      ids_.push_back(absl::StrCat("\"", index, "\""));
  }

  void Write(const std::string& flip_version, std::ostream& out) const {
    out << R"({"_MetaCG": {"version": ")" << (by_name_ ? "2.0" : "4.0")
        << R"(", "generator": {"name": "FLIP", "version": )" << JsonString(flip_version)
        << R"(, "sha": ""}},)"
        << "\n\"flip\": {\"modules\": " << Modules() << "},\n"
        << (by_name_ ? R"("_CG": {)" : R"("_CG": {"meta": {}, "nodes": {)");
    for (GraphIndex index = 0; index < ids_.size(); ++index) {
      out << (index == 0 ? "\n" : ",\n") << ids_[index] << ": "
          << (by_name_ ? NodeByName(index) : NodeById(index));
    }
    out << (by_name_ ? "\n}}\n" : "\n}}}\n");
  }

 private:
  // Version 2 knows a function by its name alone, so namesakes are numbered: f, f#2, f#3.
  void NameNodes() {
    std::unordered_map<std::string, uint32_t> uses;
    callers_.resize(graph_.functions.size());
    for (GraphIndex index = 0; index < graph_.functions.size(); ++index) {
      const GraphFunction& function = graph_.functions[index];
      std::string id = JsonString(function.symbol);
      if (uint32_t& count = uses[id]; count++ > 0) {
        --count;
        do {
          id = JsonString(absl::StrCat(function.symbol, "#", ++count));
        } while (!uses.try_emplace(id, 1).second);
      }
      ids_.push_back(std::move(id));
      for (const GraphCall& call : function.calls) callers_[call.callee].push_back(index);
    }
  }

  [[nodiscard]] std::string Modules() const {
    List modules;
    for (const analysis::Module& module : graph_.modules) {
      List fields;
      fields.Set("name", JsonString(module.name));
      fields.Set("path", JsonString(module.path));
      fields.Set("buildId", JsonString(absl::BytesToHexString(module.build_id)));
      fields.Set("sledFunctions", module.sled_functions);
      modules.Add(fields.AsObject());
    }
    return modules.AsArray();
  }

  [[nodiscard]] std::string Ids(const std::vector<GraphIndex>& functions) const {
    List ids;
    for (const GraphIndex function : functions) ids.Add(ids_[function]);
    return ids.AsArray();
  }

  [[nodiscard]] std::string OwnFields(GraphIndex index) const {
    const GraphFunction& function = graph_.functions[index];
    List own;
    if (const std::string symbol = JsonString(function.symbol); by_name_ && symbol != ids_[index])
      own.Set("symbol", symbol);
    if (!function.aliases.empty()) own.Set("aliases", JsonStrings(function.aliases));
    if (function.module) {
      own.Set("module", *function.module);
      own.Set("address", function.address);
    }
    if (function.bytes > 0) {
      own.Set("bytes", function.bytes);
      own.Set("loops", function.loops);
      own.Set("hasSleds", JsonBoolean(function.has_sleds));
      own.Set("hasIndirectTailCalls", JsonBoolean(function.has_indirect_tail_calls));
    }
    own.Set("inlinedAnywhere", function.inlined ? JsonBoolean(*function.inlined) : "null");
    if (!function.inlined_into.empty()) own.Set("inlinedInto", Ids(function.inlined_into));
    for (const analysis::CallKind& kind : analysis::kCallKinds) {
      List callees;
      for (const GraphCall& call : function.calls) {
        if (call.*kind.flag) callees.Add(ids_[call.callee]);
      }
      if (!callees.empty()) own.Set(std::string(kind.name).c_str(), callees.AsArray());
    }
    return own.AsObject();
  }

  [[nodiscard]] std::string Meta(GraphIndex index) const {
    const GraphFunction& function = graph_.functions[index];
    List meta;
    List file;
    if (by_name_) file.Set("origin", JsonString(function.file));
    file.Set("systemInclude", JsonBoolean(function.in_system_header));
    meta.Set("fileProperties", file.AsObject());
    if (function.has_body) {
      List operations;
      operations.Set("numberOfIntOps", function.integer_operations);
      operations.Set("numberOfFloatOps", function.float_operations);
      operations.Set("numberOfControlFlowOps", function.control_operations);
      operations.Set("numberOfMemoryAccesses", function.memory_operations);
      meta.Set("numStatements", function.statements);
      meta.Set("loopDepth", function.loop_depth);
      meta.Set("numOperations", operations.AsObject());
      meta.Set("containsPointerCall", JsonBoolean(function.has_indirect_calls));
    }
    if (function.declared_inline) meta.Set("isInlined", JsonBoolean(*function.declared_inline));
    meta.Set("flip", OwnFields(index));
    return meta.AsObject();
  }

  // Virtual calls already lead to their possible targets, so no function needs to override another.
  [[nodiscard]] std::string NodeByName(GraphIndex index) const {
    const GraphFunction& function = graph_.functions[index];
    List callees;
    for (const GraphCall& call : function.calls) callees.Add(ids_[call.callee]);
    List node;
    node.Set("hasBody", JsonBoolean(function.has_body));
    node.Add(R"("isVirtual": false, "doesOverride": false, "overrides": [], "overriddenBy": [])");
    node.Set("callees", callees.AsArray());
    node.Set("callers", Ids(callers_[index]));
    node.Set("meta", Meta(index));
    return node.AsObject();
  }

  [[nodiscard]] std::string NodeById(GraphIndex index) const {
    const GraphFunction& function = graph_.functions[index];
    List callees;
    for (const GraphCall& call : function.calls) callees.Add(ids_[call.callee], ": {}");
    List node;
    node.Set("functionName", JsonString(function.symbol));
    node.Set("origin", function.file.empty() ? "null" : JsonString(function.file));
    node.Set("hasBody", JsonBoolean(function.has_body));
    node.Set("callees", callees.AsObject());
    node.Set("meta", Meta(index));
    return node.AsObject();
  }

  const CallGraph& graph_;
  bool by_name_;
  std::vector<std::string> ids_;  // As JSON.
  std::vector<std::vector<GraphIndex>> callers_;
};

}  // namespace

void WriteMetaCg(const CallGraph& graph, MetaCgVersion version, const std::string& flip_version,
                 std::ostream& out) {
  Writer(graph, version).Write(flip_version, out);
}

}  // namespace flip::report
