// flip-plan-patches count|time MODULE...: prints how to patch each module, as base/patch_plan.h describes.

#include <array>
#include <cstdio>
#include <span>
#include <string_view>

#include "binary/planner.h"

int main(int count, char** words) {
  const std::string_view mode = count > 1 ? words[1] : "";
  if (mode != "count" && mode != "time") {
    std::fputs("flip-plan-patches is run by FLIP; `flip check --patch-binary PROGRAM` shows its plan\n",
               stderr);
    return 2;
  }
  flip::binary::Decoder decoder;
  for (const char* path : std::span(words, count).subspan(2)) {
    flip::binary::PlanPatches(path, mode == "time", decoder).ForEachArray([](const auto& array) {
      constexpr std::array<char, flip::kPlanAlignment> kPadding{};
      const uint64_t bytes = std::span(array).size_bytes();
      std::fwrite(&bytes, sizeof bytes, 1, stdout);
      if (bytes > 0) std::fwrite(array.data(), 1, bytes, stdout);
      std::fwrite(kPadding.data(), 1, -bytes % kPadding.size(), stdout);
    });
  }
  return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? 0 : 1;
}
