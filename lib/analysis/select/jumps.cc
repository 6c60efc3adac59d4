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

// What lies one step or more from `pending`.
std::vector<bool> Beyond(const Adjacency& steps, std::vector<uint32_t> pending) {
  std::vector<bool> reached(steps.size());
  while (!pending.empty()) {
    const uint32_t from = pending.back();
    pending.pop_back();
    for (const uint32_t to : steps[from]) {
      if (!reached[to]) pending.push_back(to);
      reached[to] = true;
    }
  }
  return reached;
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

  const std::vector<bool> below_setter = Beyond(Adjacency(functions.size(), calls), setters);
  for (auto& [from, to] : calls) std::swap(from, to);
  std::vector<bool> leads_to_jump = Beyond(Adjacency(functions.size(), calls), jumpers);
  for (const GraphIndex jumper : jumpers) leads_to_jump[jumper] = true;
  for (GraphIndex index = 0; index < functions.size(); ++index) {
    if (below_setter[index] && leads_to_jump[index]) left[*ran[index]] = true;
  }
  return left;
}

bool WasSeenThrowing(const Profile& profile) {
  return std::ranges::any_of(profile.functions, [](const Function& function) {
    return function.ran && IsOneOf(kThrow, function.symbol);
  });
}

}  // namespace flip::analysis::selection
