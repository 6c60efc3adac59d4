// flip-plan-patches count|time MODULE...: prints how to patch each module, as base/patch_plan.h describes.

#include <cstdio>
#include <span>
#include <string>
#include <string_view>

#include "base/text.h"
#include "binary/plan_cache.h"
#include "binary/planner.h"

namespace flip::binary {
namespace {

std::string Serialized(PlanDraft plan) {
  std::string output;
  plan.ForEachArray([&](const auto& array) {
    const uint64_t bytes = std::span(array).size_bytes();
    output.append(AsText(std::as_bytes(std::span(&bytes, 1))))
        .append(AsText(std::as_bytes(std::span(array))))
        .append(-bytes % kPlanAlignment, 0);
  });
  return output;
}

std::string PlanFor(const std::string& module, std::string_view mode, Decoder& decoder) {
  const CachedPlan cached(module, mode);
  if (std::optional<std::string> plan = cached.Load()) return std::move(*plan);
  PlanDraft draft = PlanPatches(module, mode == "time", decoder);
  const bool has_failed = !draft.error.empty();  // Perhaps for want of memory.
  std::string plan = Serialized(std::move(draft));
  if (!has_failed) cached.Save(plan);
  return plan;
}

}  // namespace
}  // namespace flip::binary

int main(int count, char** words) {
  const std::string_view mode = count > 1 ? words[1] : "";
  if (mode != "count" && mode != "time") {
    std::fputs("flip-plan-patches is run by FLIP; `flip check --patch-binary PROGRAM` shows its plan\n",
               stderr);
    return 2;
  }
  flip::binary::Decoder decoder;
  for (const char* module : std::span(words, count).subspan(2)) {
    const std::string plan = flip::binary::PlanFor(module, mode, decoder);
    std::fwrite(plan.data(), 1, plan.size(), stdout);
  }
  return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? 0 : 1;
}
