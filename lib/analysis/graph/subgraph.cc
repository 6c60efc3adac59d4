#include "analysis/graph/subgraph.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "analysis/graph/call_graph.h"
#include "base/error.h"
#include "base/names/name_query.h"
#include "base/names/spellings.h"
#include "base/text.h"

namespace flip::analysis {
namespace {

constexpr size_t kListedCandidates = 5;

}  // namespace

std::vector<GraphIndex> GraphFunctionsNamed(const CallGraph& graph, const std::string& name) {
  NameQuery query(name);
  std::string similar;
  const std::string part = LowerCase(name);
  for (GraphIndex index = 0, listed = 0; index < graph.functions.size(); ++index) {
    const GraphFunction& function = graph.functions[index];
    const std::string full = ReportedName(function.symbol);
    const std::string address = function.module ? absl::StrCat(graph.modules[*function.module].name, "+0x",
                                                               absl::Hex(function.address))
                                                : "";
    query.Offer(index,
                {.name = full, .symbol = function.symbol, .aliases = function.aliases, .address = address});
    if (listed == kListedCandidates || !absl::StrContains(LowerCase(full), part)) continue;
    if (const std::string bare = BareName(full); absl::StrContains(LowerCase(bare), part))
      absl::StrAppend(&similar, listed++ == 0 ? "" : ", ", Quoted(bare));
  }
  if (!query.found().empty()) return query.found();
  throw Error(
      "the graph has no function " + Quoted(name) +
      (similar.empty() ? "; give a name as flip report or nm -C prints it" : "; similar ones: " + similar));
}

std::vector<bool> Neighbourhood(const CallGraph& graph, const std::vector<GraphIndex>& centres,
                                uint32_t depth) {
  const Adjacency callees = CalleeLinks(graph, AnyCall);
  VertexSet starts(callees.size());
  for (const GraphIndex centre : centres) starts[centre] = true;
  const VertexSet all(callees.size(), true);
  const std::vector<uint32_t> below = Distances(callees, starts, all);
  const std::vector<uint32_t> above = Distances(Reversed(callees), starts, all);
  VertexSet near(callees.size());
  for (GraphIndex index = 0; index < near.size(); ++index) {
    const uint32_t distance = std::min(below[index], above[index]);
    near[index] = distance != kUnreached && distance <= depth;
  }
  return near;
}

void KeepFunctions(CallGraph& graph, const std::vector<bool>& kept) {
  std::vector<GraphFunction> functions;
  std::vector<GraphIndex> new_index(kept.size());
  for (GraphIndex index = 0; index < kept.size(); ++index) {
    new_index[index] = functions.size();
    if (kept[index]) functions.push_back(std::move(graph.functions[index]));
  }
  for (GraphFunction& function : functions) {
    std::erase_if(function.calls, [&](const GraphCall& call) { return !kept[call.callee]; });
    for (GraphCall& call : function.calls) call.callee = new_index[call.callee];
    std::erase_if(function.inlined_into, [&](GraphIndex host) { return !kept[host]; });
    for (GraphIndex& host : function.inlined_into) host = new_index[host];
  }
  graph.functions = std::move(functions);
}

void DropCalls(CallGraph& graph, bool GraphCall::* kind) {
  for (GraphFunction& function : graph.functions) {
    for (GraphCall& call : function.calls) call.*kind = false;
    std::erase_if(function.calls,
                  [](const GraphCall& call) { return call == GraphCall{.callee = call.callee}; });
  }
}

}  // namespace flip::analysis
