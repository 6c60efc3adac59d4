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
#include "runtime/life/fatal_signals.h"
#include "runtime/life/module_filter.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constexpr size_t kMaxFilterWarnings = 10;
// A step that took longer on the clock may have been descheduled, so its CPU time is looked up.
constexpr uint64_t kLongStepNs = 100'000;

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

bool InOwnCode(uintptr_t pc) {
  const Module* module = ModuleAt(pc);
  return module != nullptr ? module->is_flip : InStubs(pc);
}

}  // namespace

void Profiler::Start(std::span<Module* const> modules, const Origin& origin) {
  const Settings settings = SettingsFromEnvironment();
  StartClock(settings.clock != ClockChoice::kMonotonic);
  HandleTicks(OnTick);
  auto* created = new Profiler(settings, origin);
  // Ticks must find it as soon as a sled is live, even if a later module fails.
  profiler = created;
  created->snapshot_thread_.Start();
  WatchFatalSignals();
  for (Module* module : modules) created->Install(*module);
  MeasureSignalFrame();
  StartProfilingThreads(created->controller_.tick_period_ns(), origin.cpu_ns);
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
  snapshot_.ResetInChild();
  snapshot_thread_.Start();
}

void Profiler::OnTick(TickCause cause, const ucontext_t& interrupted) {
  ThreadState* thread = current_thread;
  Profiler* self = profiler;
  if (self == nullptr || thread == nullptr || thread->status == ThreadState::Status::kScratch) return;
  // The child of a vfork borrows its parent's state, but has another CPU clock.
  if (cause == TickCause::kRaised && thread->tid != ThreadId()) return;

  const Registers registers = RegistersOf(interrupted.uc_mcontext);
  const uint64_t begin = Ticks();
  const uint64_t cpu_ns = thread->last_cpu_ns = thread->earlier_cpu_ns + OwnCpuNs();
  const double ns_per_tick = NsPerTick();
  const auto to_ns = [&](uint64_t ticks) {
    return static_cast<uint64_t>(static_cast<double>(ticks) * ns_per_tick);
  };
  const bool is_sample = cause == TickCause::kTimer;
  const uint64_t weight_ns = is_sample ? thread->sampler.Weigh(cpu_ns, begin, ns_per_tick) : 0;

  Recorder& recorder = thread->recorder;
  if (!recorder.TryAcquire(registers.sp)) return;
  if (is_sample && !InOwnCode(registers.pc))
    Sampler::Sample(recorder, *thread->unwinder, registers, weight_ns, begin);
  const uint64_t sampled = Ticks();
  self->controller_.Checkpoint(*thread, cpu_ns, ns_per_tick);
  PrintNewWarnings();

  const uint64_t elapsed = Ticks() - begin;
  const uint64_t delivery_ns = self->controller_.tick_delivery_ns();
  uint64_t cost_ns = to_ns(elapsed);
  if (cost_ns > kLongStepNs) cost_ns = thread->earlier_cpu_ns + OwnCpuNs() - cpu_ns;
  const uint64_t sampling_ns = is_sample ? std::min(cost_ns, to_ns(sampled - begin)) + delivery_ns : 0;
  thread->spending.sampling_ns += sampling_ns;
  thread->spending.control_ns += cost_ns + delivery_ns - sampling_ns;
  recorder.Discount(elapsed + static_cast<uint64_t>(static_cast<double>(delivery_ns) / ns_per_tick));
  recorder.Release();
}

}  // namespace flip::runtime
