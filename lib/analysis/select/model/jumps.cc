#include "analysis/select/model/jumps.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "analysis/graph/call_graph.h"
#include "base/text.h"

namespace flip::analysis::selection {
namespace {

using Names = std::initializer_list<std::string_view>;

const Names kSetjmp = {"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp"};
const Names kLongjmp = {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"};
const Names kThrow = {"__cxa_throw", "__cxa_rethrow", "_Unwind_RaiseException", "_Unwind_Resume"};

}  // namespace

UnitSet LeftByLongjmp(const Recording& recording, const UnitIds& ids, size_t units) {
  UnitSet left(units);
  if (!recording.graph) return left;
  const std::vector<GraphFunction>& functions = recording.graph->functions;
  const UnitIds ran = UnitsThatRan(recording, ids);
  const auto calls_one_of = [&](const GraphFunction& function, Names names) {
    return std::ranges::any_of(function.calls, [&](const GraphCall& call) {
      return CertainCall(function, call) && IsOneOf(functions[call.callee].symbol, names);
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
    return function.ran && IsOneOf(function.symbol, kThrow);
  });
}

}  // namespace flip::analysis::selection
