#include "cli/live/activity.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <utility>

#include "analysis/run/merge/merger.h"
#include "cli/live/status.h"

namespace flip::cli::live {
namespace {

// Each reading divides the measured time by the samples anew, so a figure may fall a little.
uint64_t Growth(uint64_t before, uint64_t after) { return after - std::min(before, after); }

}  // namespace

Reading::Reading(const format::channel::Status& status, const format::ProcessFile& file)
    : status(status), unrecorded(file.unrecorded), wall_ns(file.record.wall_ns) {
  analysis::Merger merger;
  merger.Add(file);
  analysis::Profile profile = std::move(merger).Finish();
  total_ns = profile.total_ns();
  command = absl::StrJoin(profile.Leader().command, " ");
  for (analysis::Function& function : profile.functions) {
    if (!function.ran) continue;
    Identity identity{function.symbol, "", "", 0};
    function.name = function.symbol;
    if (!function.module) {
      function.name = "(unknown code)";
    } else if (!function.is_region()) {
      const analysis::Module& module = profile.modules[*function.module];
      identity = {function.symbol, module.path, module.build_id, function.address};
      if (function.name.empty()) function.name = profile.AddressName(function);
    }
    functions.emplace(std::move(identity), std::move(function));
  }
}

void Activity::Add(const Reading& before, const Reading& after) {
  if (processes++ == 0) command = after.command;
  threads += after.status.threads;
  wall_ns = std::max(wall_ns, after.wall_ns);
  recording.insert(RecordingWord(after.status));
  targets.insert(TargetText(after.status));
  using Life = format::IntervalRecord;
  for (uint64_t Life::* sum : {&Life::program_ns, &Life::flip_ns, &Life::promotions, &Life::demotions})
    controller.*sum += Growth(before.status.life.*sum, after.status.life.*sum);
  controller.timed += after.status.life.timed;
  controller.counted += after.status.life.counted;

  const bool was_reset = after.unrecorded.reset_ns != before.unrecorded.reset_ns;
  const uint64_t span_ns = Growth(was_reset ? after.unrecorded.reset_ns : before.wall_ns, after.wall_ns);
  const auto unrecorded_ns = [](const Reading& reading) {
    return reading.unrecorded.paused_ns + reading.unrecorded.stopped_ns;
  };
  const bool has_unrecorded_time = unrecorded_ns(after) > (was_reset ? 0 : unrecorded_ns(before));
  total_ns += Growth(was_reset ? 0 : before.total_ns, after.total_ns);
  for (const auto& [identity, function] : after.functions) {
    const auto known = was_reset ? before.functions.end() : before.functions.find(identity);
    const analysis::Figures earlier =
        known != before.functions.end() ? known->second.figures : analysis::Figures{};
    const uint64_t calls = Growth(earlier.calls.count, function.figures.calls.count);
    const uint64_t function_ns = Growth(earlier.total_ns, function.figures.total_ns);
    const uint64_t self_ns = std::min(Growth(earlier.self_ns, function.figures.self_ns), function_ns);
    if (calls == 0 && function_ns <= span_ns / 10'000) continue;
    FunctionActivity& sums = functions[identity];
    sums.function = function;
    sums.calls += calls;
    sums.calls_per_s += 1e9 * static_cast<double>(calls) / static_cast<double>(span_ns + 1);
    sums.self_ns += self_ns;
    sums.total_ns += function_ns;
    sums.misses_calls |=
        has_unrecorded_time || function.tier == format::Tier::kSampled || function.tier == format::Tier::kOff;
  }
}

}  // namespace flip::cli::live
