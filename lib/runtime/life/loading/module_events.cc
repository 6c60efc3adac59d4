// Start-up, dlopen and dlclose.
//
// Every module's _init calls __gmon_start__, if anybody defines it, after relocation and before the module's
// constructors. So FLIP hears of a plug-in in time without wrapping dlopen, which would change whose RUNPATH
// it searches, and starts before the libraries whose constructors run ahead of its own.

#include "runtime/life/loading/module_events.h"

#include <cxxabi.h>

#include <algorithm>
#include <cerrno>
#include <exception>
#include <iterator>
#include <mutex>

#include "base/error.h"
#include "runtime/life/loading/bindings.h"
#include "runtime/life/loading/unseen_plugins.h"
#include "runtime/life/other_runtimes.h"
#include "runtime/life/processes/first_process.h"
#include "runtime/life/processes/preload.h"
#include "runtime/life/processes/process_events.h"
#include "runtime/life/processes/raw_exits.h"
#include "runtime/life/profiler.h"
#include "runtime/life/signals/signal_actions.h"
#include "runtime/life/thread_events.h"
#include "runtime/modules/loader.h"
#include "runtime/os/clock.h"
#include "runtime/os/real_functions.h"
#include "runtime/os/valgrind.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constexpr size_t kMaxPluginFunctions = size_t{1} << 19;
constexpr int kBadSettingStatus = 2;

enum class Phase { kNotStarted, kWatching, kGivenUp };

// Under `mutex`, and mostly under the loader's lock too.
constinit Mutex mutex;
constinit std::atomic<Phase> phase = Phase::kNotStarted;
constinit std::atomic<uint64_t> seen_additions = 0;
constinit int start_up_pid = 0;
constinit bool has_sleds = false;
constinit ThreadState* scratch = nullptr;
constinit thread_local bool in_own_code [[gnu::tls_model("initial-exec")]] = false;

// While FLIP runs ordinary code on a thread of the program, which must find everything as it left it.
class OwnCode {
 public:
  OwnCode() {
    in_own_code = true;
    // libc may call the program's instrumented malloc for us.
    if (scratch != nullptr) scratch_scope_.emplace(*scratch);
  }
  ~OwnCode() {
    scratch_scope_.reset();
    if (Profiler::Get() != nullptr) {
      PrintNewWarnings();
      if (current_thread != nullptr) current_thread->spending.loading_ns += OwnCpuNs() - cpu_ns_;
    }
    in_own_code = false;
  }

  [[nodiscard]] Profiler::Origin origin(bool before_main) const {
    return {monotonic_ns_, cpu_ns_, before_main};
  }

 private:
  BlockedSignals blocked_{kAllButTick};
  std::lock_guard<Mutex> lock_{mutex};
  KeptProgramState kept_;
  uint64_t monotonic_ns_ = MonotonicNs();
  uint64_t cpu_ns_ = OwnCpuNs();
  std::optional<ScratchScope> scratch_scope_;
};

std::unique_lock<Mutex> LockPatcher() {
  Profiler* profiler = Profiler::Get();
  return profiler != nullptr ? std::unique_lock(profiler->patcher().mutex()) : std::unique_lock<Mutex>();
}

bool IsListed(const Module& module, const std::vector<LoadedObject>& objects) {
  return std::ranges::any_of(objects, [&](const LoadedObject& object) { return object.Is(module); });
}

template <typename Predicate>
void ClosePluginsIf(Predicate is_gone) {
  Profiler* profiler = Profiler::Get();
  const std::unique_lock lock = LockPatcher();
  for (Module* module : Modules()) {
    if (!module->loaded || !module->is_plugin || !is_gone(*module)) continue;
    CloseModule(*module);
    for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next)
      thread->recorder.ForgetCode();
    if (profiler != nullptr) profiler->patcher().engine().Uninstall(*module);
  }
}

// Call it only under the loader's lock, when every object is fully mapped.
std::vector<Module*> OpenNewModules(bool are_plugins) {
  seen_additions = LoaderAdditions();
  const std::vector<LoadedObject> objects = ListLoadedObjects();
  // A plug-in may have been closed and opened again before its dlclose could take note.
  ClosePluginsIf([&](const Module& module) {
    Profiler* profiler = Profiler::Get();
    return !IsListed(module, objects) ||
           (profiler != nullptr && !profiler->patcher().engine().IsInstalled(module));
  });
  std::vector<Module*> opened;
  for (const LoadedObject& object : objects) {
    if (ModuleOf(object) != nullptr) continue;
    Module* module = OpenModule(object, are_plugins);
    if (module == nullptr) continue;
    opened.push_back(module);
    if (are_plugins) BindToInterposers(object, objects);
    if (IsGo(*module)) ShareSignalStack();
  }
  return opened;
}

bool LacksSleds(const Module* module) { return module->sleds.functions.empty(); }

// Returns those with sleds, or a plan for some, among them the libraries that services load for them.
std::vector<Module*> OpenModulesWithSleds(bool are_plugins) {
  std::vector<Module*> modules = OpenNewModules(are_plugins);
  TellServices<&Service::check_modules>(modules, are_plugins);
  std::erase_if(modules, LacksSleds);
  has_sleds = has_sleds || !modules.empty();
  if (AskServices<&Service::load_libraries>(has_sleds)) {
    std::ranges::remove_copy_if(OpenNewModules(are_plugins), std::back_inserter(modules), LacksSleds);
  }
  return modules;
}

void StartProfiler(const std::vector<Module*>& modules, const Profiler::Origin& origin) {
  NoteFirstProfiledProgram(origin.before_main);
  Profiler::Start(modules, origin);
  const std::unique_lock lock = LockPatcher();
  if constexpr (kIsX86_64) HookRawExits();
}

void LookForUnseenPlugins(void* = nullptr) {
  // In the child of a fork the loader's lock may belong to a thread that is gone.
  if (in_own_code || ProcessId() != start_up_pid) return;
  const KeptProgramState kept;
  WarnOnFailure(WarnOfUnseenPlugins);
}

// Even without sleds: a plug-in may bring some, and then every thread must already have its state.
void WatchProcess(const std::vector<Module*>& modules) {
  size_t functions = 0;
  for (const Module* module : modules) functions += module->sleds.functions.size();
  if (!ReserveFunctions(functions + kMaxPluginFunctions) || (scratch = NewScratchState()) == nullptr ||
      !WatchThreads()) {
    throw Error(kOutOfMemory);
  }
  WatchProcessEvents();
  start_up_pid = ProcessId();
  abi::__cxa_atexit(LookForUnseenPlugins, nullptr, nullptr);
}

void StartUp() {
  const OwnCode own_code;
  phase = Phase::kGivenUp;
  RememberStandardError();
  if (!InterposersAreInFront()) {
    return Print(
        {"libflip.so was loaded after libc, so nothing is profiled; preload it, or link the executable "
         "itself with `flip cc --link`"});
  }
  LookForValgrind();
  if (IsUnderRaceDetector())
    return Print({"nothing is profiled, since Helgrind and DRD would take FLIP's own locks for races"});
  Real();
  UseServices(TableOfServices());
  std::vector<Module*> modules;
  try {
    const std::vector<LoadedObject> objects = ListLoadedObjects();
    BindOwnCallsToLibc(objects);
    HideGprofHook(objects.front());
    LookForFirstProcess();
    NoteStartUpObjects();
    NotePreload();
    modules = OpenModulesWithSleds(false);
    WatchProcess(modules);
    phase = Phase::kWatching;
    if (!modules.empty()) StartProfiler(modules, own_code.origin(true));
    TellServices<&Service::after_patching>();
  } catch (const std::exception& error) {
    if (modules.empty() && !AskServices<&Service::adds_sleds>()) return;
    if (MayStopProgram()) {
      Print({error.what()});
      Syscall(SYS_exit_group, kBadSettingStatus);
    }
    if (Profiler::Get() == nullptr) phase = Phase::kGivenUp;
    Warn({error.what(), "; ", program_invocation_short_name, " goes on without that part of the profile"});
  }
}

void AddPlugins() {
  const OwnCode own_code;
  WarnOnFailure([&] {
    const std::vector<Module*> modules = OpenModulesWithSleds(true);
    if (Profiler* profiler = Profiler::Get()) {
      for (Module* module : modules) WarnOnFailure([&] { profiler->Install(*module); });
      profiler->snapshots().CopyNewModules();
      const std::unique_lock lock = LockPatcher();
      if constexpr (kIsX86_64) HookRawExits();
    } else if (!modules.empty()) {
      phase = Phase::kGivenUp;
      StartProfiler(modules, own_code.origin(false));
      phase = Phase::kWatching;
    }
    TellServices<&Service::after_patching>();
  });
}

[[gnu::constructor]] void OnModuleInit() {
  if (in_own_code || HasSteppedAside()) return;
  if (phase == Phase::kNotStarted) {
    // Until libc has run its own constructor there is no environment to read the settings from.
    if (environ != nullptr) StartUp();
  } else if (phase == Phase::kWatching && LoaderAdditions() != seen_additions) {
    AddPlugins();
  }
}

}  // namespace

void StartWithoutSleds() {
  static constinit std::atomic<bool> tried = false;
  if (tried || in_own_code || HasSteppedAside() || phase == Phase::kNotStarted) return;
  const OwnCode own_code;
  if (!tried && phase == Phase::kWatching && Profiler::Get() == nullptr)
    WarnOnFailure([&] { StartProfiler({}, own_code.origin(false)); });
  tried = true;
}

void ResetLoadingInChild() { mutex.ResetInChild(); }

FLIP_EXPORT void __gmon_start__() { OnModuleInit(); }

// What the __gmon_start__ of an executable that is linked with -pg calls, from the first module's _init.
FLIP_EXPORT void __monstartup(unsigned long low, unsigned long high) noexcept {
  OnModuleInit();
  reinterpret_cast<decltype(&__monstartup)>(dlsym(RTLD_NEXT, "__monstartup"))(low, high);
}

// Called by xray_link.c.
FLIP_EXPORT void flip_xray_object_registered() {
  Profiler* profiler = Profiler::Get();
  if (profiler == nullptr || in_own_code || HasSteppedAside()) return;
  const OwnCode own_code;
  const std::unique_lock lock = LockPatcher();
  WarnOnFailure([&] { profiler->patcher().engine().FinishInstalls(); });
}

FLIP_EXPORT int dlclose(void* handle) noexcept {
  if (phase != Phase::kWatching || in_own_code || HasSteppedAside()) return Real().dlclose(handle);
  LookForUnseenPlugins();
  Profiler* profiler = Profiler::Get();
  if (profiler != nullptr) {
    const BlockedSignals blocked;
    const std::unique_lock lock = LockPatcher();
    profiler->patcher().BeginDlclose();
  }
  const int result = Real().dlclose(handle);

  // List them before taking the mutex: the list takes a lock of the loader's.
  const uint64_t generation = ModuleGeneration();
  WarnOnFailure([&] {
    const std::vector<LoadedObject> objects = ListLoadedObjects();
    const OwnCode own_code;
    // No look at the code itself: another thread may be unmapping it.
    ClosePluginsIf([&](const Module& module) {
      return module.load_generation <= generation && !IsListed(module, objects);
    });
  });
  if (profiler != nullptr) {
    const BlockedSignals blocked;
    const std::unique_lock lock = LockPatcher();
    profiler->patcher().EndDlclose();
  }
  return result;
}

}  // namespace flip::runtime
