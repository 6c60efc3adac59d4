// The controls of include/flip/flip.h, which describes them. Those with a result return 0, or -1 after a
// warning.

#include <algorithm>
#include <cerrno>
#include <exception>
#include <mutex>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/names/large_stack.h"
#include "base/names/name_query.h"
#include "base/names/spellings.h"
#include "base/text.h"
#include "flip/abi.h"
#include "format/channel.h"
#include "format/overhead.h"
#include "runtime/control/recording_switch.h"
#include "runtime/life/loading/module_filter.h"
#include "runtime/life/profiler.h"
#include "runtime/life/signals/fatal_signals.h"
#include "runtime/os/real_functions.h"
#include "runtime/os/tick_signal.h"
#include "runtime/os/warnings.h"
#include "runtime/services/regions/regions.h"

namespace flip::runtime {
namespace {

static_assert(FLIP_TIER_OFF == static_cast<int>(Tier::kOff) &&
              FLIP_TIER_COUNTED == static_cast<int>(Tier::kCounted) &&
              FLIP_TIER_TIMED == static_cast<int>(Tier::kTimed));

constexpr int kFailure = -1;

// Runs `control`, which returns whether it succeeded, and leaves the calling thread as it found it.
template <typename Control>
int Run(const char* name, Control control) {
  if (!StartIfNeeded() || !Profiler::Get()->snapshots().InOwnProcess()) return kFailure;
  WaitIfDying();
  const KeptProgramState kept;
  bool succeeded = false;
  try {
    succeeded = control(*Profiler::Get());
  } catch (const std::exception& error) {
    Warn({name, ": ", Printable(error.what())});
  }
  PrintNewWarnings();
  return succeeded ? 0 : kFailure;
}

template <typename Change>
bool Steer(Profiler& profiler, Change change) {
  const ChargedScope charged;
  const std::lock_guard lock(profiler.steering().mutex());
  return change(profiler.steering());
}

void Switch(bool on) {
  const auto change = [&](Steering& steering) { return steering.Switch(on); };
  const int result = Run(on ? "flip_switch_on" : "flip_switch_off",
                         [&](Profiler& profiler) { return Steer(profiler, change); });
  // Other threads forget their open calls at their next tick. This one can do so at once.
  if (result == 0 && !on) RaiseTick();
}

// Fortran pads text with spaces.
std::string Unpadded(const char* text, size_t size) {
  const std::string_view padded(text, size);
  return std::string(padded.substr(0, padded.find_last_not_of(' ') + 1));
}

bool IsOpen(const Module& module) { return module.loaded && module.image && !FunctionsOf(module).empty(); }

std::vector<FunctionId> ExcludedBy(Filter& filter) {
  std::vector<FunctionId> excluded;
  for (const Module* module : Modules()) {
    if (!IsOpen(*module)) continue;
    const std::vector<bool> verdicts = ExcludedFunctions(filter, *module);
    for (size_t i = 0; i < verdicts.size(); ++i) {
      if (verdicts[i]) excluded.push_back(module->first_function + i);
    }
  }
  std::ranges::sort(excluded);
  return excluded;
}

std::vector<FunctionId> FunctionsCalled(std::string_view name) {
  NameQuery query(name);
  for (const FunctionId label : NamedLabels()) query.Offer(label, {.name = NameOf(label), .is_region = true});
  OnLargeStack([&] {
    for (const Module* module : Modules()) {
      for (size_t i = 0; IsOpen(*module) && i < module->image->symbol_count(); ++i) {
        const FunctionId id = FunctionAt(*module, module->image->SymbolAddress(i));
        if (id == kNoFunction) continue;
        if (const auto symbol = module->image->FunctionSymbol(i))
          query.Offer(id, {.name = ReportedName(symbol->name), .symbol = symbol->name});
      }
    }
  });
  return query.found();
}

void SwitchRecording(bool starts) {
  if (!StartIfNeeded() || IsStopped() != starts) return;
  const ChargedScope charged;
  SetStopped(!starts);
}

void SaveSnapshot() {
  if (!StartIfNeeded()) return;
  WaitIfDying();
  Profiler::Get()->snapshots().Save({});
}

void Reset() {
  Run("flip_reset", [](Profiler& profiler) {
    profiler.snapshots().Save({.resets = true});
    return true;
  });
}

int SetTarget(double percent) {
  return Run("flip_set_target", [&](Profiler& profiler) {
    const double target = percent / 100;
    const bool is_off = percent == FLIP_TARGET_OFF;
    if (!is_off && !(target >= 0 && target <= format::channel::kMaxTarget))
      throw Error("give a percentage from 0 to 10000, or FLIP_TARGET_OFF");
    return Steer(profiler, [&](Steering& steering) {
      return steering.SetTarget(is_off ? std::nullopt : std::optional(target));
    });
  });
}

int SetFilter(const char* path, size_t size) {
  return Run("flip_set_filter", [&](Profiler& profiler) {
    const std::string given = Unpadded(path, size);
    const std::string file = given.empty() ? "" : AbsolutePath(given);
    std::optional<Filter> filter;
    if (!file.empty()) filter = Filter::Load(file);
    bool patched = false;
    // Until no plug-in has come meanwhile.
    for (bool is_set = false; !is_set;) {
      const size_t functions = Functions().size();
      const std::vector<FunctionId> excluded = filter ? ExcludedBy(*filter) : std::vector<FunctionId>();
      patched = Steer(profiler, [&](Steering& steering) {
        is_set = functions == Functions().size();
        return is_set && steering.SetFilter(file, excluded);
      });
    }
    if (filter) {
      for (const std::string& line : filter->Warnings(kMaxFilterWarnings)) Warn({line});
    }
    return patched;
  });
}

int Pin(const char* name, size_t size, int tier) {
  return Run("flip_pin", [&](Profiler& profiler) {
    if (tier < FLIP_TIER_AUTO || tier > FLIP_TIER_TIMED) throw Error("give one of the FLIP_TIER_ constants");
    const auto pin = tier == FLIP_TIER_AUTO ? std::nullopt : std::optional(static_cast<Tier>(tier));
    const std::string text = Unpadded(name, size);
    const std::vector<FunctionId> functions = FunctionsCalled(text);
    if (functions.empty())
      throw Error("no function with sleds, and no region so far, is called " + Quoted(text) +
                  "; check the name");
    if (pin && std::ranges::any_of(functions, [&](FunctionId id) { return HighestTier(id) < *pin; }))
      throw Error(Quoted(text) + " cannot have that tier in this run; build it with `flip cc`");
    return Steer(profiler, [&](Steering& steering) { return steering.Pin(functions, pin); });
  });
}

double EstimatedOverhead() {
  double percent = kFailure;
  Run("flip_estimated_overhead", [&](Profiler& profiler) {
    const Snapshot::Costs costs = profiler.snapshot().CostsSoFar();
    if (const uint64_t base_ns = format::OverheadBaseNs(costs.program_ns, costs.wall_ns); base_ns > 0)
      percent = 100 * static_cast<double>(costs.flip_ns) / static_cast<double>(base_ns);
    return true;
  });
  return percent;
}

}  // namespace

// Libraries' constructors may read it before those of libflip.so have run.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): the lambdas do not run here
FLIP_EXPORT constinit const flip_api flip_api_v1 = {.begin_region = BeginRegion,
                                                    .begin_phase = BeginPhase,
                                                    .end = EndRegion,
                                                    .start = [] { SwitchRecording(true); },
                                                    .stop = [] { SwitchRecording(false); },
                                                    .snapshot = SaveSnapshot,
                                                    .recording = &recording,
                                                    .switch_on = [] { Switch(true); },
                                                    .switch_off = [] { Switch(false); },
                                                    .reset = Reset,
                                                    .set_target = SetTarget,
                                                    .set_filter = SetFilter,
                                                    .pin = Pin,
                                                    .estimated_overhead = EstimatedOverhead};

}  // namespace flip::runtime
