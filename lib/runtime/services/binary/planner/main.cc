// flip-plan-patches count|time|entries|mend MODULE...: base/elf/patch_plan.h describes it.

#include <cstdio>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "runtime/services/binary/planner/entry_loops.h"
#include "runtime/services/binary/planner/mend.h"
#include "runtime/services/binary/planner/plan_cache.h"
#include "runtime/services/binary/planner/planner.h"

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

// If the module cannot be patched at all, the plan holds only the reason.
PlanDraft Draft(const std::string& module, std::string_view mode, Decoder& decoder) {
  PlanDraft plan;
  try {
    const CodeFile file(module);
    plan = mode == "entries" ? PlanTrueEntries(file, decoder) : PlanPatches(file, mode == "time", decoder);
    const std::string_view build_id = AsText(file.image().BuildId());
    plan.build_id.assign(build_id.begin(), build_id.end());
  } catch (const Error& error) {
    const std::string_view reason = error.what();
    plan.error.assign(reason.begin(), reason.end());
  }
  return plan;
}

// Returns why that has failed, or nothing.
std::string Mend(const std::string& module, Decoder& decoder) {
  try {
    const CodeFile file(module);
    MendFile(file, PlanTrueEntries(file, decoder));
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

std::string PlanFor(const std::string& module, std::string_view mode, Decoder& decoder) {
  const CachedPlan cached(module, mode);
  if (std::optional<std::string> plan = cached.Load()) return std::move(*plan);
  PlanDraft draft = Draft(module, mode, decoder);
  const bool has_failed = !draft.error.empty();  // Perhaps for want of memory.
  std::string plan = Serialized(std::move(draft));
  if (!has_failed) cached.Save(plan);
  return plan;
}

}  // namespace
}  // namespace flip::binary

int main(int count, char** words) {
  const std::string_view mode = count > 1 ? words[1] : "";
  if (mode != "count" && mode != "time" && mode != "entries" && mode != "mend") {
    std::fputs("flip-plan-patches is run by FLIP; `flip check --patch-binary PROGRAM` shows its plan\n",
               stderr);
    return 2;
  }
  flip::binary::Decoder decoder;
  for (const char* module : std::span(words, count).subspan(2)) {
    const std::string answer =
        mode == "mend" ? flip::binary::Mend(module, decoder) : flip::binary::PlanFor(module, mode, decoder);
    std::fwrite(answer.data(), 1, answer.size(), stdout);
  }
  return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? 0 : 1;
}
