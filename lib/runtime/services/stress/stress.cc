// FLIP_STRESS: changes tiers at random at every tick, whatever it costs, so that tests meet every change.
#include <mutex>
#include <random>

#include "runtime/life/profiler.h"

namespace flip::runtime {
namespace {

constexpr uint32_t kCallsPerTick = 256;

constinit std::optional<std::minstd_rand> dice;  // Empty unless it is asked for. Under the patcher's mutex.

void Prepare(const Settings& settings, bool /*before_main*/) {
  if (settings.stress) dice.emplace();
}

void Start(Profiler& profiler) {
  if (dice) profiler.controller().StopPlanning(kCallsPerTick);
}

void ShuffleTiers(ThreadState& thread) {
  Patcher& patcher = Profiler::Get()->patcher();
  if (!dice || !patcher.mutex().try_lock()) return;
  const std::lock_guard lock(patcher.mutex(), std::adopt_lock);
  for (const Candidate& candidate : Profiler::Get()->controller().FindCandidates(thread, true)) {
    // Mostly timed, because only timed calls bring the next tick soon.
    patcher.Add(candidate.id, (*dice)() % 3 == 0 ? Tier::kCounted : Tier::kTimed);
  }
  patcher.Apply();
}

}  // namespace

constinit Service stress_service = {.prepare = Prepare, .start = Start, .tick = ShuffleTiers};

}  // namespace flip::runtime
