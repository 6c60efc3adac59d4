// The tool's life, from start-up to exit.

#include <cxxabi.h>
#include <dlfcn.h>

#include <cstdlib>
#include <mutex>

#include "base/error.h"
#include "base/text.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/tool/delivery.h"
#include "runtime/services/tool/events.h"
#include "runtime/services/tool/gateway.h"
#include "runtime/services/tool/loader.h"
#include "runtime/services/tool/regions.h"
#include "runtime/services/tool/safety.h"

extern "C" void* __libc_malloc(size_t size);

namespace flip::runtime {

extern Service tool_service;

namespace {

constinit int tools_pid = 0;  // 0 without a tool.
constinit Unwinder* exit_unwinder = nullptr;
constinit Mutex exit_unwinder_mutex;
constinit thread_local bool is_starting [[gnu::tls_model("initial-exec")]] = false;

// Notes the functions of a malloc that replaces libc's. They may hold its lock, and the tool may allocate, so
// the tool is never called inside them.
void FindProgramsAllocator() {
  if (dlsym(RTLD_DEFAULT, "malloc") == reinterpret_cast<void*>(__libc_malloc)) return;
  for (const char* name :
       {"malloc", "calloc", "realloc", "reallocarray", "free", "aligned_alloc", "memalign", "posix_memalign",
        "valloc", "pvalloc", "_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm",
        "_ZnwmSt11align_val_t", "_ZdlPvSt11align_val_t", "_ZdlPvmSt11align_val_t"}) {
    const auto address = reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, name));
    if (const Module* module = ModuleAt(address))
      AddAllocatorFunction(format::MakeFunctionKey(module->index, address - module->bias));
  }
  dlerror();
}

// Calls the tool outside any event, as at a thread's end, and keeps that time out of the program's functions.
template <typename Step>
void AsObserver(Step step) {
  const BlockedSignals blocked(SignalsToBlock(OnSignalStack()));
  ThreadState* thread = current_thread;
  const bool pays = thread != nullptr && thread->recorder.TryAcquire(FLIP_CALLER_REGISTERS().sp);
  const uint64_t begin = Cycles();
  if (pays) {
    ReadMeters(*thread);
    thread->observed.cost.BeginStep(begin);
  }
  step();
  if (!pays) return;
  SkipMeters(*thread);
  ChargeObserver(*thread, begin, false);
  thread->recorder.Release();
}

void EndThreadInTool(void* thread) {
  if (IsInTool()) return;
  AsObserver([&] {
    Visit visit(*static_cast<ToolThread*>(thread));
    if (!visit.admitted()) return;
    visit.Run(DeliverThreadEnd, thread);
    RetireToolThread();
  });
}

bool CanEndTool() { return tools_pid != 0 && tools_pid == ProcessId() && !IsInTool(); }

void EndTool(void* = nullptr) {
  if (!CanEndTool()) return;
  AsObserver([] {
    ToolThread* thread = CloseGateway() ? TakeLastToolThread() : nullptr;
    if (thread != nullptr) Visit(*thread, true).Run(DeliverProcessEnd, thread);
  });
}

// The end has to come before the tool's destructors, which run after this one. A tool that sets itself up at
// its first event also registers its exit handlers then, so one more of ours follows those.
[[gnu::destructor]] void EndToolBeforeItsDestructors() { EndTool(); }
void EndToolBeforeItsHandlers() { abi::__cxa_atexit(EndTool, nullptr, nullptr); }

void AfterForkInChild() {
  tools_pid = ProcessId();
  exit_unwinder_mutex.ResetInChild();
  NoteFork();
  ReleaseGatewayAfterFork(true);
}

void Start(const std::string& setting, bool before_main) {
  tool_regions = ReserveArray<ToolRegion>(FunctionCapacity());
  exit_unwinder = ReserveArray<Unwinder>(1);
  // Made before the tool's own keys, so that its destructor runs before theirs.
  pthread_key_t end_key = 0;
  if (tool_regions == nullptr || exit_unwinder == nullptr || !OpenGateway() ||
      pthread_key_create(&end_key, EndThreadInTool) != 0) {
    throw Error(kOutOfMemory);
  }
  FindProgramsAllocator();

  const LoadedTool& tool = *new LoadedTool(LoadTool(setting));
  // With its paths absolute, for the programs that this one starts.
  if (before_main) setenv(kToolVariable, (tool.name + ":" + tool.arguments).c_str(), 1);
  const auto begin = tool.definition->process_begin;
  if (const char* fault = begin != nullptr ? begin(tool.arguments.c_str()) : nullptr)
    throw Error("the tool " + Quoted(tool.name) + " cannot start: " + Printable(fault));

  StartDelivery(*tool.definition, end_key, EndToolBeforeItsHandlers);
  // Registered after the tool's own, so that they enclose those.
  pthread_atfork(HoldGatewayForFork, [] { ReleaseGatewayAfterFork(false); }, AfterForkInChild);
  tools_pid = ProcessId();
  ListenToCalls(tool_service);
}

void StartTool(const Settings& settings, bool before_main) {
  if (settings.tool.empty()) return;
  if (!kIsX86_64) throw Error("tools need x86-64; run without --tool and FLIP_TOOL");
  is_starting = true;
  try {
    Start(settings.tool, before_main);
  } catch (...) {
    is_starting = false;
    throw;
  }
  is_starting = false;
}

// For an exit that runs no handlers, such as _exit().
void EndToolIfSafe() {
  if (!CanEndTool() || IsGatewayClosed()) return;
  {
    const BlockedSignals blocked;
    const std::lock_guard lock(exit_unwinder_mutex);
    const AddressRange stack = current_thread != nullptr ? current_thread->recorder.stack() : AddressRange{};
    if (!MayCallLibc(exit_unwinder->Walk(
            {.registers = FLIP_CALLER_REGISTERS(), .pc_is_return_address = true, .own_stack = stack})))
      return;
  }
  EndTool();
}

bool IsRunningTool() { return is_starting || IsInTool(); }

}  // namespace

constinit Service tool_service = {
    .prepare = StartTool, .runs_own_code = IsRunningTool, .after_event = TellTool, .end = EndToolIfSafe};

}  // namespace flip::runtime
