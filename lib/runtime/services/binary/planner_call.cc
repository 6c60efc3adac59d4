#include "runtime/services/binary/planner_call.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/settings.h"
#include "runtime/modules/loader.h"
#include "runtime/os/helper_process.h"

namespace flip::runtime {
namespace {

constinit const std::vector<std::string>* environment = nullptr;

std::vector<std::string> ReadEnvironment() {
  std::vector<std::string> variables;
  for (const char* name : {"LD_LIBRARY_PATH", "HOME", "XDG_CACHE_HOME", kPatchCacheVariable}) {
    if (const char* value = std::getenv(name)) variables.push_back(name + ("=" + std::string(value)));
  }
  return variables;
}

std::vector<PatchPlan> RunPlanner(const char* mode, std::span<Module* const> modules) {
  const std::string planner = InstalledPath(kPatchPlanner);
  HelperCall call{.words = {planner.c_str(), mode}};
  for (const std::string& variable : *environment) call.environment.push_back(variable.c_str());
  for (const Module* module : modules) call.words.push_back(module->path.c_str());
  const HelperResult result = RunHelper(std::move(call));
  planner_cpu_ns += result.cpu_ns;
  return ReadPatchPlans(result.output, modules.size());
}

std::string FaultOf(const Module& module, const PatchPlan& plan) {
  if (!plan.error.empty()) return {plan.error.begin(), plan.error.end()};
  return std::ranges::equal(plan.build_id, module.build_id)
             ? ""
             : "its file was replaced after it had been loaded";
}

}  // namespace

std::vector<PlannerAnswer> AskPlanner(const char* mode, std::span<Module* const> modules) {
  if (environment == nullptr) environment = new std::vector(ReadEnvironment());
  std::vector<PlannerAnswer> answers;
  if (modules.empty()) return answers;
  try {
    for (const PatchPlan& plan : RunPlanner(mode, modules))
      answers.push_back({plan, FaultOf(*modules[answers.size()], plan)});
  } catch (const Error& error) {
    // Not a bad setting: a program may start its children under any limits.
    answers.assign(modules.size(), {{}, error.what()});
  }
  return answers;
}

}  // namespace flip::runtime
