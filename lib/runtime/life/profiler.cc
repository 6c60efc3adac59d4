#include "runtime/life/profiler.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <mutex>

#include "base/error.h"
#include "base/run_id.h"
#include "runtime/life/module_filter.h"
#include "runtime/life/signal_actions.h"
#include "runtime/life/tick_events.h"
#include "runtime/metrics/start.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/regions/api.h"

namespace flip::runtime {
namespace {

constexpr size_t kMaxFilterWarnings = 10;

constinit std::atomic<Profiler*> profiler = nullptr;

std::optional<Filter> LoadFilter(const Settings& settings) {
  if (settings.filter_path.empty()) return std::nullopt;
  return Filter::Load(settings.filter_path);
}

std::string AbsolutePath(const std::string& path) {
  if (path.starts_with('/')) return path;
  std::array<char, PATH_MAX> directory;
  if (getcwd(directory.data(), directory.size()) == nullptr) {
    throw Error("cannot find the current directory for " + path + "; give an absolute path");
  }
  return directory.data() + ("/" + path);
}

RunDirectory JoinRun(const Settings& settings, bool before_main) {
  const std::string path =
      AbsolutePath(settings.output_path.empty() ? program_invocation_short_name + std::string(".flip")
                                                : settings.output_path);
  const char* inherited = getenv(kRunVariable);
  const std::string run_id = inherited != nullptr && *inherited != 0 ? inherited : NewRunId();
  RunDirectory directory(path, run_id);
  // Programs that this one starts join its profile. Later, another thread could be reading the environment.
  if (before_main) {
    setenv(kRunVariable, run_id.c_str(), 1);
    setenv(kOutputVariable, path.c_str(), 1);
    if (!settings.filter_path.empty()) setenv(kFilterVariable, AbsolutePath(settings.filter_path).c_str(), 1);
  }
  return directory;
}

}  // namespace

void Profiler::Start(std::span<Module* const> modules, const Origin& origin) {
  const Settings settings = SettingsFromEnvironment();
  StartMetrics(settings);
  StartClock(settings.clock != ClockChoice::kMonotonic);
  HandleTicks(OnTick);
  auto* created = new Profiler(settings, origin);
  // Ticks must find it as soon as a sled is live, even if a later module fails.
  profiler = created;
  created->snapshot_thread_.Start();
  AdaptSignalActions();
  for (Module* module : modules) created->Install(*module);
  MeasureSignalFrame();
  StartProfilingThreads(created->controller_.tick_period_ns(), origin.cpu_ns);
  // compiler-rt's events come from below its trampolines.
  constexpr uintptr_t kTrampolineBytes = 1024;
  if (!created->patcher_.engine().counts_for_free()) Recorder::SetSledDepth(kTrampolineBytes);
  StartApi(created->controller_.initial_tier());
}

Profiler* Profiler::Get() { return profiler; }

Profiler::Profiler(const Settings& settings, const Origin& origin)
    : filter_(LoadFilter(settings)),
      patcher_(MakeEngine(settings.engine)),
      controller_(settings, patcher_),
      snapshot_({JoinRun(settings, origin.before_main), settings.target, patcher_.engine().name()},
                controller_, origin.monotonic_ns),
      snapshot_thread_(snapshot_, settings.snapshot_interval_s, settings.target) {}

void Profiler::Install(Module& module) {
  // A plug-in that is opened again keeps its tiers.
  const bool is_new = module.first_function == kNoFunction;
  std::vector<bool> excluded;
  if (is_new && filter_) {
    excluded = ExcludedFunctions(*filter_, module);
    SetProvisionalWarnings(new std::vector(filter_->Warnings(kMaxFilterWarnings)));
  }

  const std::lock_guard lock(patcher_.mutex());
  if (is_new) {
    if (!AddFunctions(module))
      throw Error(module.path + " is over the limit of 524,288 functions in plug-ins");
    const std::span<Function> functions = FunctionsOf(module);
    for (size_t i = 0; i < functions.size(); ++i) {
      functions[i].tier.store(filter_ && excluded[i] ? Tier::kOff : controller_.initial_tier(),
                              std::memory_order_relaxed);
    }
    NextModuleGeneration();
  }
  patcher_.engine().Install(module);
}

void Profiler::RestartInChild() {
  LeaveProvisionalWarningsToParent();
  patcher_.ResetInChild();
  ResetApiInChild();
  snapshot_.ResetInChild();
  snapshot_thread_.Start();
}

}  // namespace flip::runtime
