#include "runtime/services/binary/entry_check.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "runtime/os/warnings.h"
#include "runtime/services/binary/planner_call.h"

namespace flip::runtime {
namespace {

// At once: if no function is left, no profiler starts that could print it later.
void WarnOfUncountable(const Module& module) {
  if (module.image && !module.sleds.uncountable.empty())
    Warn({DescribeUncountable(*module.image, module.sleds)});
}

void Adopt(Module& module, const PlannerAnswer& answer) {
  const std::vector<uint32_t> unchecked = std::exchange(module.sleds.unchecked, {});
  if (!answer.fault.empty()) {
    module.sleds.LeaveOut(unchecked);
    return Warn({module.path, ": the functions that LLVM compiled are only sampled, since ", answer.fault,
                 "; link it with flip cc"});
  }
  std::vector<uint32_t> unclear;
  std::ranges::transform(answer.plan.skipped, std::back_inserter(unclear), &SkippedFunction::address);
  module.sleds.LeaveOut(unclear);
  module.bypasses = answer.plan.bypasses;
  WarnOfUncountable(module);
}

}  // namespace

void CheckEntrySleds(std::span<Module* const> modules) {
  std::vector<Module*> unchecked;
  for (Module* module : modules) {
    if (module->sleds.unchecked.empty()) {
      WarnOfUncountable(*module);
    } else {
      unchecked.push_back(module);
    }
  }
  const std::vector<PlannerAnswer> answers = AskPlanner("entries", unchecked);
  for (size_t i = 0; i < unchecked.size(); ++i) Adopt(*unchecked[i], answers[i]);
}

}  // namespace flip::runtime
