#include "analysis/select/model/jumps.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "analysis/graph/call_graph.h"

namespace flip::analysis::selection {
namespace {

using Names = std::array<std::string_view, 4>;

constexpr Names kSetjmp = {"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp"};
constexpr Names kLongjmp = {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"};
constexpr Names kThrow = {"__cxa_throw", "__cxa_rethrow", "_Unwind_RaiseException", "_Unwind_Resume"};

bool IsOneOf(const Names& names, std::string_view symbol) {
  return std::ranges::find(names, symbol) != names.end();
}

}  // namespace

UnitSet LeftByLongjmp(const Recording& recording, const UnitIds& ids, size_t units) {
  UnitSet left(units);
  if (!recording.graph) return left;
  const std::vector<GraphFunction>& functions = recording.graph->functions;
  const UnitIds ran = UnitsThatRan(recording, ids);
  const auto calls_one_of = [&](const GraphFunction& function, const Names& names) {
    return std::ranges::any_of(function.calls, [&](const GraphCall& call) {
      return CertainCall(function, call) && IsOneOf(names, functions[call.callee].symbol);
    });
  };
  VertexSet called_by_setter(functions.size());
  VertexSet jumpers(functions.size());
  std::vector<Arc> calls;
  for (GraphIndex caller = 0; caller < functions.size(); ++caller) {
    if (!ran[caller]) continue;
    const bool is_setter = calls_one_of(functions[caller], kSetjmp);
    jumpers[caller] = calls_one_of(functions[caller], kLongjmp);
    for (const GraphCall& call : functions[caller].calls) {
      if (!ran[call.callee]) continue;
      calls.emplace_back(caller, call.callee);
      if (is_setter) called_by_setter[call.callee] = true;
    }
  }

  const Adjacency callees(functions.size(), calls);
  const VertexSet below_setter = Reach(callees, called_by_setter);
  const VertexSet above_jumper = Reach(Reversed(callees), jumpers);
  for (GraphIndex index = 0; index < functions.size(); ++index) {
    if (below_setter[index] && above_jumper[index]) left[*ran[index]] = true;
  }
  return left;
}

bool WasSeenThrowing(const Profile& profile) {
  return std::ranges::any_of(profile.functions, [](const Function& function) {
    return function.ran && IsOneOf(kThrow, function.symbol);
  });
}

}  // namespace flip::analysis::selection
