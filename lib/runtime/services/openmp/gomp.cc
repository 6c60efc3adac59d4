// Stands in front of libgomp, which has no OMPT, where it starts a team or waits.
//
// Every call goes on to the library that it would have reached without FLIP. That may be libomp, which has
// these functions too, or one of several copies that plug-ins have brought with them.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/os/real_functions.h"
#include "runtime/os/warnings.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/openmp/runtimes.h"
#include "runtime/services/openmp/teams.h"
#include "runtime/services/regions/regions.h"

// clang-format off
#define FLIP_GOMP_FUNCTIONS(X)                                                                     \
  X(barrier, 1.0) X(barrier_cancel, 4.0) X(loop_end, 1.0) X(loop_end_cancel, 4.0)                  \
  X(sections_end, 1.0) X(sections_end_cancel, 4.0) X(single_copy_start, 1.0)                       \
  X(single_copy_end, 1.0) X(taskwait, 2.0) X(taskgroup_end, 4.0)                                   \
  X(taskloop, 4.5) X(taskloop_ull, 4.5) X(taskwait_depend, 5.0)                                    \
  X(workshare_task_reduction_unregister, 5.0)                                                      \
  X(parallel, 4.0) X(parallel_reductions, 5.0) X(parallel_sections, 4.0)                           \
  X(parallel_loop_static, 4.0) X(parallel_loop_dynamic, 4.0) X(parallel_loop_guided, 4.0)          \
  X(parallel_loop_runtime, 4.0) X(parallel_loop_nonmonotonic_dynamic, 4.5)                         \
  X(parallel_loop_nonmonotonic_guided, 4.5) X(parallel_loop_nonmonotonic_runtime, 5.0)             \
  X(parallel_loop_maybe_nonmonotonic_runtime, 5.0)
// clang-format on

// Each has libgomp's version, but not as its default. So only code that was linked with libgomp finds it:
// neither the linker, dlsym() nor a weak reference takes FLIP for an OpenMP runtime.
#define FLIP_VERSION(name, version) ".symver GOMP_" #name ", GOMP_" #name "@GOMP_" #version ", remove\n"
asm(FLIP_GOMP_FUNCTIONS(FLIP_VERSION));

namespace flip::runtime {
namespace {

using BodyFunction = void (*)(void*);
using CopyFunction = void (*)(void*, void*);

#define FLIP_ENUMERATOR(name, version) name,
#define FLIP_SYMBOL(name, version) "GOMP_" #name,
enum class Entry { FLIP_GOMP_FUNCTIONS(FLIP_ENUMERATOR) };
constexpr std::array kSymbols = {FLIP_GOMP_FUNCTIONS(FLIP_SYMBOL)};

// Never freed: threads keep pointers to it.
struct Runtime {
  std::array<void*, kSymbols.size()> functions;
  bool has_ompt;

  template <typename Function>
  [[nodiscard]] Function* Get(Entry entry) const {
    return reinterpret_cast<Function*>(functions[static_cast<size_t>(entry)]);
  }
  bool operator==(const Runtime&) const = default;
};

struct Binding {
  std::atomic<const Runtime*> runtime;  // Null if the module needs none of several.
  std::atomic<uint64_t> generation;     // A runtime may be closed before the module is.
};

constinit std::atomic<const Runtime*> only_runtime = nullptr;  // One that came with the program serves all.
constinit std::atomic<const Runtime*> latest_runtime = nullptr;
constinit std::array<Binding, kMaxModules> bindings{};
constinit thread_local const Runtime* team_runtime [[gnu::tls_model("initial-exec")]] = nullptr;
constinit thread_local const Module* latest_caller [[gnu::tls_model("initial-exec")]] = nullptr;

const Runtime* RuntimeOf(const Provider& provider) {
  Runtime runtime{.functions = {}, .has_ompt = provider.is_llvm_runtime};
  std::ranges::copy(provider.definitions, runtime.functions.begin());
  if (!runtime.has_ompt) NoteOpenMpRuntime(runtime.functions[0]);
  const Runtime* latest = latest_runtime;
  if (latest != nullptr && *latest == runtime) return latest;
  return latest_runtime = new Runtime(runtime);
}

const Module* ModuleOf(const void* code) { return ModuleAt(reinterpret_cast<uintptr_t>(code)); }

// As the loader binds: the global scope as it was when the caller came, then the caller's own libraries.
const void* BarrierFor(const void* code, const Module* caller) {
  const void* global = FindNext(kSymbols[0]);
  const Module* holder = ModuleOf(global);
  if (holder != nullptr && caller != nullptr && holder->index < caller->index) return global;
  const void* own = FindFrom(code, kSymbols[0]);
  return own != nullptr ? own : global;
}

// It asks the loader only if it must, since a constructor may be waiting for this thread.
const Runtime* LookUpRuntime(const void* code, const Module* caller) {
  const std::vector<Provider> providers = FindProviders(kSymbols);
  if (providers.empty()) return nullptr;
  if (const Module* first = ModuleOf(providers[0].definitions[0]); first != nullptr && !first->is_plugin)
    return only_runtime = RuntimeOf(providers[0]);
  for (const Provider& provider : providers) {
    if (providers.size() == 1 || (caller != nullptr && caller == ModuleOf(provider.definitions[0])))
      return RuntimeOf(provider);
  }
  const void* barrier = BarrierFor(code, caller);
  for (const Provider& provider : providers) {
    if (provider.definitions[0] == barrier) return RuntimeOf(provider);
  }
  return nullptr;
}

const Runtime* RuntimeOfModule(const void* code) {
  const auto address = reinterpret_cast<uintptr_t>(code);
  const Module* caller = latest_caller;
  if (caller == nullptr || !caller->loaded || !caller->extent.Contains(address))
    caller = latest_caller = ModuleAt(address);
  if (caller == nullptr) return LookUpRuntime(code, nullptr);
  if (caller->is_flip) return nullptr;
  Binding& binding = bindings[caller->index];
  if (const uint64_t generation = ModuleGeneration(); binding.generation != generation) {
    binding.runtime = LookUpRuntime(code, caller);
    binding.generation = generation;
  }
  return binding.runtime;
}

// After a tail call `code` is not the caller's, and may be of a module without OpenMP.
[[gnu::noinline]] const Runtime& FindRuntime(const void* code) {
  if (const Runtime* runtime = RuntimeOfModule(code)) return *runtime;
  if (team_runtime != nullptr) return *team_runtime;
  if (const Runtime* runtime = LookUpRuntime(nullptr, nullptr)) return *runtime;
  const std::vector<Provider> providers = FindProviders(kSymbols);
  if (!providers.empty()) return *RuntimeOf(providers[0]);
  Print({"the program calls OpenMP, but has no runtime for it; link it with -fopenmp"});
  abort();
}

const Runtime& RuntimeFor(const void* code) {
  const Runtime* only = only_runtime.load(std::memory_order_acquire);
  return only != nullptr ? *only : FindRuntime(code);
}

FLIP_COUNTING_CODE void RunBody(void* ticket_word) {
  const Ticket ticket(reinterpret_cast<uintptr_t>(ticket_word));
  const Fork::Body body = ticket.body();
  const Registers caller = FLIP_CALLER_REGISTERS();
  const ThreadState* thread = current_thread;
  if (thread == nullptr || !thread->recorder.annotations().Holds(ticket))
    JoinParallelRegion(ticket, caller.sp);
  const Runtime* outer = std::exchange(team_runtime, static_cast<const Runtime*>(body.runtime));
  body.function(body.data);
  team_runtime = outer;
  BeginWait(kEndOfRegionLabel, caller);
}

// libgomp reads the first word of such a region's data.
struct WithReductions {
  void* reductions;
  void* ticket_word;
};

class ParallelRegion {
 public:
  ParallelRegion(const Runtime& runtime, const Registers& opener, BodyFunction function, void* data)
      : sp_(opener.sp), function_(function), data_(data) {
    const Fork::Body body{function, data, &runtime};
    ticket_ = OpenParallelRegion(opener, &body);
  }
  ParallelRegion(const ParallelRegion&) = delete;
  ParallelRegion& operator=(const ParallelRegion&) = delete;
  ~ParallelRegion() {
    if (ticket_) EndWait(sp_);
    CloseParallelRegion(sp_);
  }

  [[nodiscard]] bool is_followed() const { return static_cast<bool>(ticket_); }
  [[nodiscard]] BodyFunction function() const { return ticket_ ? RunBody : function_; }
  [[nodiscard]] void* data() const { return ticket_ ? reinterpret_cast<void*>(ticket_.word()) : data_; }

 private:
  uintptr_t sp_;
  BodyFunction function_;
  void* data_;
  Ticket ticket_;
};

template <typename... Arguments>
[[gnu::always_inline]] inline void RunTeam(Entry entry, const Registers& opener, BodyFunction function,
                                           void* data, Arguments... arguments) {
  const Runtime& runtime = RuntimeFor(reinterpret_cast<const void*>(function));
  auto* real = runtime.Get<void(BodyFunction, void*, Arguments...)>(entry);
  if (runtime.has_ompt) return real(function, data, arguments...);
  const ParallelRegion region(runtime, opener, function, data);
  real(region.function(), region.data(), arguments...);
}

class Waiting {
 public:
  Waiting(FunctionId label, const Registers& caller) : sp_(caller.sp) { BeginWait(label, caller); }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() { EndWait(sp_); }

 private:
  uintptr_t sp_;
};

template <typename Result, typename... Arguments>
[[gnu::always_inline]] inline Result WaitIn(Entry entry, FunctionId label, const Registers& caller,
                                            Arguments... arguments) {
  const Runtime& runtime = RuntimeFor(reinterpret_cast<const void*>(caller.pc));
  auto* real = runtime.Get<Result(Arguments...)>(entry);
  if (runtime.has_ompt) return real(arguments...);
  const Waiting waiting(label, caller);
  return real(arguments...);
}

// libgomp waits for the loop's taskgroup inside this call. The tasks that it runs meanwhile are work.
template <typename Index>
[[gnu::always_inline]] inline void RunTaskLoop(Entry entry, const Registers& caller, BodyFunction function,
                                               void* data, CopyFunction copy, long size, long alignment,
                                               unsigned flags, unsigned long tasks, int priority, Index start,
                                               Index end, Index step) {
  constexpr unsigned kNoGroup = 1U << 11;
  const Runtime& runtime = RuntimeFor(reinterpret_cast<const void*>(function));
  auto* real = runtime.Get<void(BodyFunction, void*, CopyFunction, long, long, unsigned, unsigned long, int,
                                Index, Index, Index)>(entry);
  std::optional<Waiting> waiting;
  if (!runtime.has_ompt && (flags & kNoGroup) == 0) waiting.emplace(kTaskWaitLabel, caller);
  real(function, data, copy, size, alignment, flags, tasks, priority, start, end, step);
}

}  // namespace

FLIP_EXPORT FLIP_COUNTING_CODE void GOMP_parallel(BodyFunction function, void* data, unsigned threads,
                                                  unsigned flags) {
  RunTeam(Entry::parallel, FLIP_CALLER_REGISTERS(), function, data, threads, flags);
}

FLIP_EXPORT void GOMP_parallel_sections(BodyFunction function, void* data, unsigned threads, unsigned count,
                                        unsigned flags) {
  RunTeam(Entry::parallel_sections, FLIP_CALLER_REGISTERS(), function, data, threads, count, flags);
}

FLIP_EXPORT unsigned GOMP_parallel_reductions(BodyFunction function, void* data, unsigned threads,
                                              unsigned flags) {
  const Runtime& runtime = RuntimeFor(reinterpret_cast<const void*>(function));
  auto* real = runtime.Get<unsigned(BodyFunction, void*, unsigned, unsigned)>(Entry::parallel_reductions);
  if (runtime.has_ompt) return real(function, data, threads, flags);
  const ParallelRegion region(runtime, FLIP_CALLER_REGISTERS(), function, data);
  if (!region.is_followed()) return real(function, data, threads, flags);
  WithReductions wrapped{.reductions = *static_cast<void**>(data), .ticket_word = region.data()};
  return real([](void* own) { RunBody(static_cast<WithReductions*>(own)->ticket_word); }, &wrapped, threads,
              flags);
}

#define FLIP_LOOP_WITH_CHUNKS(name)                                                                         \
  FLIP_EXPORT void GOMP_##name(BodyFunction function, void* data, unsigned threads, long start, long end,   \
                               long step, long chunk, unsigned flags) {                                     \
    RunTeam(Entry::name, FLIP_CALLER_REGISTERS(), function, data, threads, start, end, step, chunk, flags); \
  }
FLIP_LOOP_WITH_CHUNKS(parallel_loop_static)
FLIP_LOOP_WITH_CHUNKS(parallel_loop_dynamic)
FLIP_LOOP_WITH_CHUNKS(parallel_loop_guided)
FLIP_LOOP_WITH_CHUNKS(parallel_loop_nonmonotonic_dynamic)
FLIP_LOOP_WITH_CHUNKS(parallel_loop_nonmonotonic_guided)

#define FLIP_LOOP(name)                                                                                   \
  FLIP_EXPORT void GOMP_##name(BodyFunction function, void* data, unsigned threads, long start, long end, \
                               long step, unsigned flags) {                                               \
    RunTeam(Entry::name, FLIP_CALLER_REGISTERS(), function, data, threads, start, end, step, flags);      \
  }
FLIP_LOOP(parallel_loop_runtime)
FLIP_LOOP(parallel_loop_nonmonotonic_runtime)
FLIP_LOOP(parallel_loop_maybe_nonmonotonic_runtime)

#define FLIP_WAIT(Result, name, label)                                  \
  FLIP_EXPORT FLIP_COUNTING_CODE Result GOMP_##name() {                 \
    return WaitIn<Result>(Entry::name, label, FLIP_CALLER_REGISTERS()); \
  }
FLIP_WAIT(void, barrier, kBarrierLabel)
FLIP_WAIT(bool, barrier_cancel, kBarrierLabel)
FLIP_WAIT(void, loop_end, kBarrierLabel)
FLIP_WAIT(bool, loop_end_cancel, kBarrierLabel)
FLIP_WAIT(void, sections_end, kBarrierLabel)
FLIP_WAIT(bool, sections_end_cancel, kBarrierLabel)
FLIP_WAIT(void*, single_copy_start, kBarrierLabel)
FLIP_WAIT(void, taskwait, kTaskWaitLabel)
FLIP_WAIT(void, taskgroup_end, kTaskWaitLabel)

#define FLIP_TASK_LOOP(name, Index)                                                                        \
  FLIP_EXPORT void GOMP_##name(BodyFunction function, void* data, CopyFunction copy, long size,            \
                               long alignment, unsigned flags, unsigned long tasks, int priority,          \
                               Index start, Index end, Index step) {                                       \
    RunTaskLoop(Entry::name, FLIP_CALLER_REGISTERS(), function, data, copy, size, alignment, flags, tasks, \
                priority, start, end, step);                                                               \
  }
FLIP_TASK_LOOP(taskloop, long)
FLIP_TASK_LOOP(taskloop_ull, unsigned long long)

FLIP_EXPORT void GOMP_taskwait_depend(void** dependences) {
  WaitIn<void>(Entry::taskwait_depend, kTaskWaitLabel, FLIP_CALLER_REGISTERS(), dependences);
}

FLIP_EXPORT void GOMP_workshare_task_reduction_unregister(bool was_cancelled) {
  WaitIn<void>(Entry::workshare_task_reduction_unregister, kBarrierLabel, FLIP_CALLER_REGISTERS(),
               was_cancelled);
}

FLIP_EXPORT void GOMP_single_copy_end(void* data) {
  WaitIn<void>(Entry::single_copy_end, kBarrierLabel, FLIP_CALLER_REGISTERS(), data);
}

}  // namespace flip::runtime
