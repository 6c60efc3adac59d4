#include <algorithm>
#include <ostream>
#include <utility>

#include "base/quantity.h"
#include "report/graph/graph_formats.h"

namespace flip::report {

using analysis::GraphFunction;

void WriteGraphSummary(const analysis::CallGraph& graph, std::ostream& out) {
  size_t calls = 0;
  for (const GraphFunction& function : graph.functions) calls += function.calls.size();
  out << Counted(graph.functions.size(), "function", "functions") << ", "
      << FormatCount(std::ranges::count(graph.functions, true, &GraphFunction::has_body)) << " with a body\n"
      << Counted(calls, "call", "calls");
  const char* separator = ": ";
  for (const analysis::CallKind& kind : analysis::kCallKinds) {
    size_t count = 0;
    for (const GraphFunction& function : graph.functions)
      count += std::ranges::count(function.calls, true, kind.flag);
    if (count > 0) out << std::exchange(separator, ", ") << FormatCount(count) << ' ' << kind.name;
  }
  out << '\n';
}

}  // namespace flip::report
