#include "analysis/select/jumps.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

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
  std::vector<uint32_t> setters;
  std::vector<uint32_t> jumpers;
  std::vector<Arc> calls;
  for (GraphIndex caller = 0; caller < functions.size(); ++caller) {
    if (!ran[caller]) continue;
    for (const GraphCall& call : functions[caller].calls) {
      const bool is_certain = call.direct || call.tail || call.observed;
      if (is_certain && IsOneOf(kSetjmp, functions[call.callee].symbol)) setters.push_back(caller);
      if (is_certain && IsOneOf(kLongjmp, functions[call.callee].symbol)) jumpers.push_back(caller);
      if (ran[call.callee]) calls.emplace_back(caller, call.callee);
    }
  }
  if (setters.empty() || jumpers.empty()) return left;

  const Adjacency callees(functions.size(), calls);
  std::vector<uint32_t> called_by_setters;
  for (const GraphIndex setter : setters) {
    called_by_setters.insert(called_by_setters.end(), callees[setter].begin(), callees[setter].end());
  }
  std::vector<bool> below_setter(functions.size());
  for (const GraphIndex index : Reach(callees, called_by_setters)) below_setter[index] = true;
  for (auto& [from, to] : calls) std::swap(from, to);
  for (const GraphIndex index : Reach(Adjacency(functions.size(), calls), jumpers)) {
    if (below_setter[index]) left[*ran[index]] = true;
  }
  return left;
}

bool WasSeenThrowing(const Profile& profile) {
  return std::ranges::any_of(profile.functions, [](const Function& function) {
    return function.ran && IsOneOf(kThrow, function.symbol);
  });
}

}  // namespace flip::analysis::selection
