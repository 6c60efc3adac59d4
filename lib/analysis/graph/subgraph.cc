#include "analysis/graph/subgraph.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cstring>

#include "analysis/names.h"
#include "base/demangle.h"
#include "base/error.h"
#include "base/text.h"

namespace flip::analysis {
namespace {

constexpr size_t kListedCandidates = 5;

using Links = std::vector<std::vector<GraphIndex>>;

void FlagWithin(const Links& links, std::vector<GraphIndex> front, uint32_t depth, std::vector<bool>& flags) {
  std::vector<bool> seen(links.size());
  for (uint32_t distance = 0; !front.empty(); ++distance) {
    std::vector<GraphIndex> next;
    for (const GraphIndex function : front) {
      if (seen[function]) continue;
      seen[function] = true;
      flags[function] = true;
      if (distance < depth) next.insert(next.end(), links[function].begin(), links[function].end());
    }
    front = std::move(next);
  }
}

}  // namespace

std::vector<GraphIndex> GraphFunctionsNamed(const CallGraph& graph, const std::string& name) {
  std::vector<GraphIndex> exact;
  std::vector<GraphIndex> bare;
  std::vector<GraphIndex> in_any_case;
  std::string similar;
  const std::string scoped = "::" + name;
  for (GraphIndex index = 0, listed = 0; index < graph.functions.size(); ++index) {
    const GraphFunction& function = graph.functions[index];
    const std::string full = Demangle(function.symbol);
    const std::string address = function.module ? absl::StrCat(graph.modules[*function.module].name, "+0x",
                                                               absl::Hex(function.address))
                                                : full;
    if (name == function.symbol || name == full || name == address ||
        std::ranges::count(function.aliases, name) > 0) {
      exact.push_back(index);
    }
    if (strcasestr(full.c_str(), name.c_str()) == nullptr && name.find("::") == std::string::npos) continue;
    const std::string whole = "::" + BareName(Demangle(WithoutCloneSuffix(function.symbol)));
    if (whole.ends_with(scoped)) bare.push_back(index);
    // Fortran's `Solve` links as `solve_`.
    if (absl::EndsWithIgnoreCase(whole, scoped) || absl::EndsWithIgnoreCase(whole, scoped + '_'))
      in_any_case.push_back(index);
    if (strcasestr(whole.c_str(), name.c_str()) != nullptr && listed++ < kListedCandidates) {
      absl::StrAppend(&similar, similar.empty() ? "" : ", ", Quoted(whole.substr(2)));
    }
  }
  for (std::vector<GraphIndex>* found : {&exact, &bare, &in_any_case}) {
    if (!found->empty()) return std::move(*found);
  }
  throw Error(
      "the graph has no function " + Quoted(name) +
      (similar.empty() ? "; give a name as flip report or nm -C prints it" : "; similar ones: " + similar));
}

std::vector<bool> Neighbourhood(const CallGraph& graph, const std::vector<GraphIndex>& centres,
                                uint32_t depth) {
  Links callers(graph.functions.size());
  Links callees(graph.functions.size());
  for (GraphIndex caller = 0; caller < graph.functions.size(); ++caller) {
    for (const GraphCall& call : graph.functions[caller].calls) {
      callers[call.callee].push_back(caller);
      callees[caller].push_back(call.callee);
    }
  }
  std::vector<bool> near(graph.functions.size());
  FlagWithin(callers, centres, depth, near);
  FlagWithin(callees, centres, depth, near);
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
