#include "base/elf/patch_plan.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"

namespace flip {

std::string_view Describe(PatchObstacle obstacle) {
  switch (obstacle) {
    case PatchObstacle::kNone:
      return "";
    case PatchObstacle::kTooShort:
      return "too short for a jump";
    case PatchObstacle::kBranchInside:
      return "a branch, jump table, landing pad or return leads into its first bytes";
    case PatchObstacle::kLoopsToEntry:
      return "it jumps back to its entry, which would count as a call";
    case PatchObstacle::kUndecodable:
      return "it has bytes that do not decode";
    case PatchObstacle::kUnmovable:
      return "it starts with an instruction that cannot move";
    case PatchObstacle::kComputedJumps:
      return "addresses inside it are used as values";
    case PatchObstacle::kNoRoomAtExit:
      return "an exit has no room for a jump";
    case PatchObstacle::kUnclearExit:
      return "not all of its exits can be told";
    case PatchObstacle::kNoUnwindEntry:
      return "it has no unwind entry";
    case PatchObstacle::kOwnConvention:
      return "it takes or returns values in the flags or below the stack pointer";
    case PatchObstacle::kRestartableSequence:
      return "its module has restartable sequences";
    case PatchObstacle::kExitsNotPlanned:
      return "no filter picks it";
  }
  return "";
}

SledMap PatchPlan::ToSledMap() const {
  SledMap map{.functions = std::vector<SledFunction>(functions.size()),
              .sleds = {sleds.begin(), sleds.end()},
              .cold_parts = {cold_parts.begin(), cold_parts.end()}};
  std::ranges::transform(functions, map.functions.begin(), &PatchedFunction::sleds);
  return map;
}

std::vector<PatchPlan> ReadPatchPlans(std::span<const std::byte> output, size_t count) {
  std::vector<PatchPlan> plans(count);
  for (PatchPlan& plan : plans) {
    plan.ForEachArray([&]<typename T>(std::span<const T>& array) {
      const auto bytes = EntryAt<uint64_t>(output, 0);
      const uint64_t padded = sizeof bytes + bytes + -bytes % kPlanAlignment;
      if (bytes > output.size() || padded > output.size())
        throw Error("flip-plan-patches has failed; check that Zydis is installed, and `ulimit -v` and `-f`");
      array = {reinterpret_cast<const T*>(output.data() + sizeof bytes), bytes / sizeof(T)};
      output = output.subspan(padded);
    });
  }
  return plans;
}

}  // namespace flip
