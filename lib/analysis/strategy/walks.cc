#include "analysis/strategy/walks.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace flip::analysis::strategy {
namespace {

// In the order in which a depth-first search leaves them.
std::vector<GraphIndex> PostOrder(const Links& links) {
  std::vector<GraphIndex> order;
  FunctionSet entered(links.size());
  std::vector<std::pair<GraphIndex, size_t>> path;
  for (GraphIndex start = 0; start < links.size(); ++start) {
    if (entered[start]) continue;
    entered[start] = true;
    path.emplace_back(start, 0);
    while (!path.empty()) {
      auto& [node, followed] = path.back();
      if (followed == links[node].size()) {
        order.push_back(node);
        path.pop_back();
      } else if (const GraphIndex next = links[node][followed++]; !entered[next]) {
        entered[next] = true;
        path.emplace_back(next, 0);
      }
    }
  }
  return order;
}

}  // namespace

Links CalleeLinks(const CallGraph& graph, CallTest follow) {
  Links links(graph.functions.size());
  for (GraphIndex caller = 0; caller < links.size(); ++caller) {
    for (const GraphCall& call : graph.functions[caller].calls) {
      if (follow(graph.functions[caller], call)) links[caller].push_back(call.callee);
    }
  }
  return links;
}

Links Reversed(const Links& links) {
  Links reversed(links.size());
  for (GraphIndex from = 0; from < links.size(); ++from) {
    for (const GraphIndex to : links[from]) reversed[to].push_back(from);
  }
  return reversed;
}

std::vector<uint32_t> Distances(const Links& links, const FunctionSet& starts, const FunctionSet& within) {
  std::vector<uint32_t> distances(links.size(), kUnreached);
  std::vector<GraphIndex> queue;
  for (GraphIndex node = 0; node < links.size(); ++node) {
    if (!starts[node]) continue;
    distances[node] = 0;
    queue.push_back(node);
  }
  for (size_t done = 0; done < queue.size(); ++done) {
    const GraphIndex node = queue[done];
    for (const GraphIndex next : links[node]) {
      if (distances[next] != kUnreached || !within[next]) continue;
      distances[next] = distances[node] + 1;
      queue.push_back(next);
    }
  }
  return distances;
}

FunctionSet Reach(const Links& links, const FunctionSet& starts, const FunctionSet& within) {
  const std::vector<uint32_t> distances = Distances(links, starts, within);
  return Where(links.size(), [&](GraphIndex node) { return distances[node] != kUnreached; });
}

FunctionSet Reach(const Links& links, const FunctionSet& starts) {
  return Reach(links, starts, FunctionSet(links.size(), true));
}

// Kosaraju's algorithm.
Condensation Condense(const Links& links) {
  Condensation result{.component_of = std::vector<uint32_t>(links.size(), kUnreached), .links = {}};
  std::vector<GraphIndex> starts = PostOrder(Reversed(links));
  std::ranges::reverse(starts);
  std::vector<uint32_t> last_linked_from(links.size(), kUnreached);
  for (const GraphIndex start : starts) {
    if (result.component_of[start] != kUnreached) continue;
    const auto component = static_cast<uint32_t>(result.links.size());
    result.links.emplace_back();
    result.component_of[start] = component;
    for (std::vector<GraphIndex> pending = {start}; !pending.empty();) {
      const GraphIndex node = pending.back();
      pending.pop_back();
      for (const GraphIndex next : links[node]) {
        uint32_t& other = result.component_of[next];
        if (other == kUnreached) {
          other = component;
          pending.push_back(next);
        } else if (other != component && std::exchange(last_linked_from[other], component) != component) {
          result.links.back().push_back(other);
        }
      }
    }
  }
  return result;
}

std::optional<GraphIndex> FindMain(const CallGraph& graph) {
  std::optional<GraphIndex> found;
  // A launcher or a library may have a `main` too.
  const auto rank = [](const GraphFunction& function) {
    return std::pair(function.has_sleds, function.has_body);
  };
  for (GraphIndex index = 0; index < graph.functions.size(); ++index) {
    const GraphFunction& function = graph.functions[index];
    if (function.symbol != "main" && std::ranges::count(function.aliases, "main") == 0) continue;
    if (!found || rank(function) > rank(graph.functions[*found])) found = index;
  }
  return found;
}

GraphIndex RequireMain(const CallGraph& graph) {
  if (const std::optional<GraphIndex> found = FindMain(graph)) return *found;
  throw Error(
      "the call graph has no function `main`, where PIRA's strategies start; use the whole program, and do "
      "not strip it");
}

FunctionSet Instrumentable(const CallGraph& graph) {
  const bool any_sleds = std::ranges::any_of(graph.functions, &GraphFunction::has_sleds);
  return Where(graph.functions.size(), [&](GraphIndex index) {
    return any_sleds ? graph.functions[index].has_sleds : graph.functions[index].has_body;
  });
}

FunctionSet Only(GraphIndex function, size_t functions) {
  FunctionSet set(functions);
  set[function] = true;
  return set;
}

FunctionSet Union(FunctionSet left, const FunctionSet& right) {
  for (size_t index = 0; index < left.size(); ++index) left[index] = left[index] || right[index];
  return left;
}

FunctionSet Intersection(FunctionSet left, const FunctionSet& right) {
  for (size_t index = 0; index < left.size(); ++index) left[index] = left[index] && right[index];
  return left;
}

FunctionSet Difference(FunctionSet left, const FunctionSet& right) {
  for (size_t index = 0; index < left.size(); ++index) left[index] = left[index] && !right[index];
  return left;
}

}  // namespace flip::analysis::strategy
