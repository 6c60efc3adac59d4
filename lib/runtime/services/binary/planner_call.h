// Runs flip-plan-patches. One thread at a time, with signals blocked.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/elf/patch_plan.h"
#include "runtime/modules/module.h"

namespace flip::runtime {

struct PlannerAnswer {
  PatchPlan plan;     // It stays mapped for ever, like its module.
  std::string fault;  // Why there is no plan, to follow "since".
};

inline constinit std::atomic<uint64_t> planner_cpu_ns = 0;

// One answer for each module. The first call, even without modules, must be at start-up: it reads the
// environment, which the program may change.
std::vector<PlannerAnswer> AskPlanner(const char* mode, std::span<Module* const> modules);

}  // namespace flip::runtime
