#include "runtime/life/profiler.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/run_id.h"
#include "runtime/control/recording_switch.h"
#include "runtime/life/loading/module_filter.h"
#include "runtime/life/other_runtimes.h"
#include "runtime/life/signals/signal_actions.h"
#include "runtime/life/signals/tick_events.h"
#include "runtime/os/clock.h"
#include "runtime/os/own_pages.h"
#include "runtime/os/warnings.h"
#include "runtime/patch/code_pages.h"

namespace flip::runtime {
namespace {

constinit std::atomic<Profiler*> profiler = nullptr;

std::optional<Filter> LoadFilter(const Settings& settings) {
  if (settings.filter_path.empty()) return std::nullopt;
  return Filter::Load(settings.filter_path);
}

std::optional<Filter> ReloadFilter(const std::string& path) {
  try {
    if (!path.empty()) return Filter::Load(path);
  } catch (const Error& error) {
    WarnLater({error.what(), "; plug-ins that are opened from now on are not filtered"});
  }
  return std::nullopt;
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

std::string AbsolutePath(const std::string& path) {
  if (path.starts_with('/')) return path;
  std::array<char, PATH_MAX> directory;
  if (getcwd(directory.data(), directory.size()) == nullptr) {
    throw Error("cannot find the current directory for " + path + "; give an absolute path");
  }
  return directory.data() + ("/" + path);
}

void Profiler::Start(std::span<Module* const> modules, const Origin& origin) {
  const Settings settings = LimitUnderValgrind(SettingsFromEnvironment());
  // The first call registers with the kernel, which takes over 10 ms once there is a second thread.
  SynchronizeCores();
  StartClock(settings.clock != ClockChoice::kMonotonic);
  TellServices<&Service::prepare>(settings, origin.before_main);
  HandleTicks([](TickCause cause, const ucontext_t& interrupted) {
    if (!HasSteppedAside()) OnTick(cause, interrupted);
  });
  auto* created = new Profiler(settings, origin);
  // Cycles must find it as soon as a sled is live, even if a later module fails.
  profiler = created;
  TellServices<&Service::start>(*created);
  created->snapshot_thread_.Start();
  AdaptSignalActions();
  for (Module* module : modules) created->Install(*module);
  MeasureSignalFrame();
  StartProfilingThreads(created->controller_.tick_period_ns(), origin.cpu_ns);
  created->snapshot_.watcher().Begin();
  if (!created->patcher_.engine().counts_for_free()) Recorder::SetSledDepth(kMaxTrampolineBytes);
  TellServices<&Service::started>(*created);
  created->snapshot_thread_.CopyNewModules();
}

Profiler* Profiler::Get() { return profiler; }

Profiler::Profiler(const Settings& settings, const Origin& origin)
    : filter_(LoadFilter(settings)),
      patcher_(MakeEngine(settings.engine)),
      controller_(settings, patcher_),
      steering_(patcher_, controller_, settings.paused, filter_ ? AbsolutePath(settings.filter_path) : ""),
      snapshot_({JoinRun(settings, origin.before_main), patcher_.engine().name(), settings.copy_limit_bytes},
                controller_, patcher_, origin.monotonic_ns),
      snapshot_thread_(snapshot_, controller_, settings.snapshot_interval_s) {}

std::vector<bool> Profiler::PutToFilter(const Module& module, std::unique_lock<Mutex>& lock) {
  std::vector<bool> excluded;
  do {
    const bool has_changed =
        std::exchange(filter_changes_, steering_.filter_changes()) != steering_.filter_changes();
    const std::string path(steering_.filter_path());
    lock.unlock();
    if (has_changed) filter_ = ReloadFilter(path);
    excluded = filter_ ? ExcludedFunctions(*filter_, module) : std::vector<bool>();
    // A later filter has not seen the earlier modules here, so its warnings would be false.
    if (filter_ && filter_changes_ == 0)
      SetProvisionalWarnings(new std::vector(filter_->Warnings(kMaxFilterWarnings)));
    lock.lock();
  } while (filter_changes_ != steering_.filter_changes());
  return excluded;
}

void Profiler::Install(Module& module) {
  // A plug-in that is opened again keeps its tiers, unless there have been new orders.
  const bool is_new = module.first_function == kNoFunction;
  std::unique_lock lock(patcher_.mutex());
  const bool is_filtered = is_new || steering_.filter_changes() > 0;
  const std::vector<bool> excluded = is_filtered ? PutToFilter(module, lock) : std::vector<bool>();
  if (is_new && !AddFunctions(module))
    throw Error(module.path + " is over the limit of 524,288 functions in plug-ins");

  Orders& orders = patcher_.orders();
  const std::span<Function> functions = FunctionsOf(module);
  const Tier first_tier = orders.TierOfNewFunctions();
  for (size_t i = 0; i < functions.size(); ++i) {
    const FunctionId id = module.first_function + i;
    const bool is_excluded = !excluded.empty() && excluded[i];
    if (is_excluded || (is_filtered && !is_new)) orders.Exclude(id, is_excluded);
    // Code without sleds that the filter excludes is not touched at all.
    if (is_new && is_excluded && module.plan != nullptr) functions[i].highest_tier = Tier::kOff;
    const Tier tier = is_new && !is_excluded ? first_tier : orders.TierOf(id);
    if (!is_new && tier != functions[i].tier) ++functions[i].tier_changes;
    functions[i].tier.store(tier, std::memory_order_relaxed);
  }
  if (is_new) NextModuleGeneration();
  patcher_.engine().Install(module);
  if (NewPagesAreLocked()) Syscall(SYS_munlock, module.stubs.begin, module.stubs.end - module.stubs.begin);
}

void Profiler::RestartInChild() {
  LeaveProvisionalWarningsToParent();
  patcher_.ResetInChild();
  ResetRecordingSwitchInChild();
  snapshot_.ResetInChild();
  TellServices<&Service::in_child>(*this);
  snapshot_thread_.Start();
}

}  // namespace flip::runtime
