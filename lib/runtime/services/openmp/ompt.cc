// FLIP as the OMPT tool of LLVM's libomp. The types and numbers are those of the OpenMP 5 specification;
// GCC has no header for them.

#include <array>
#include <cstdlib>

#include "runtime/os/real_functions.h"
#include "runtime/os/warnings.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/gpu/gpu.h"
#include "runtime/services/openmp/runtimes.h"
#include "runtime/services/openmp/teams.h"
#include "runtime/services/regions/regions.h"

extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_init();

namespace flip::runtime {
namespace {

using Data = uint64_t;
using Callback = void (*)();
using LookUp = Callback (*)(const char* name);

struct TaskFrame {
  const uintptr_t* exit_frame;
  const uintptr_t* enter_frame;
};

struct Tool {
  int (*initialize)(LookUp look_up, int initial_device, Data* tool_data);
  void (*finalize)(Data* tool_data);
  Data tool_data;
};

using StartTool = Tool* (*)(unsigned omp_version, const char* runtime_version);

enum Event { kParallelBegin = 3, kParallelEnd = 4, kImplicitTask = 7, kSyncRegionWait = 16 };
enum Endpoint { kBegin = 1, kEnd = 2 };
enum SyncKind { kImplicitBarrier = 2, kTaskwait = 5, kTaskgroup = 6, kEndOfParallel = 9, kEndOfTeams = 10 };

uintptr_t AsAddress(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// libomp gives the frame pointer of the function that the program has called.
FLIP_COUNTING_CODE void OnParallelBegin(Data*, const TaskFrame* task, Data* region, unsigned, int,
                                        const void*) {
  Registers opener;
  if (const uintptr_t* frame = task != nullptr ? task->enter_frame : nullptr) {
    opener = {.pc = frame[1], .sp = AsAddress(frame + 2), .fp = frame[0]};
  } else {
    opener.sp = AsAddress(__builtin_dwarf_cfa());
  }
  *region = OpenParallelRegion(opener).word();
}

FLIP_COUNTING_CODE void OnParallelEnd(Data*, Data*, int, const void*) {
  CloseParallelRegion(AsAddress(__builtin_dwarf_cfa()));
}

FLIP_COUNTING_CODE void OnImplicitTask(Endpoint endpoint, Data* region, Data*, unsigned size, unsigned number,
                                       int) {
  // They count the threads of a team, or the teams of a league. The program's own threads are number 1 of 1.
  if (endpoint == kBegin && number != 0 && number < size && region != nullptr)
    JoinParallelRegion(Ticket(*region), AsAddress(__builtin_dwarf_cfa()));
}

FLIP_COUNTING_CODE void OnWait(SyncKind kind, Endpoint endpoint, Data*, Data*, const void* code) {
  if (endpoint == kEnd) return EndWait(AsAddress(__builtin_dwarf_cfa()));
  FunctionId label = kBarrierLabel;
  if (kind == kTaskwait || kind == kTaskgroup) label = kTaskWaitLabel;
  // Older versions have one kind for all implicit barriers, and give workers no address at the last.
  if (kind == kEndOfParallel || kind == kEndOfTeams || (kind == kImplicitBarrier && code == nullptr))
    label = kEndOfRegionLabel;
  BeginWait(label, FLIP_CALLER_REGISTERS());
}

int Initialize(LookUp look_up, int, Data*) {
  const auto set = reinterpret_cast<int (*)(int, Callback)>(look_up("ompt_set_callback"));
  if (set == nullptr) return 0;
  NoteOpenMpRuntime(reinterpret_cast<const void*>(look_up));
  set(kParallelBegin, reinterpret_cast<Callback>(OnParallelBegin));
  set(kParallelEnd, reinterpret_cast<Callback>(OnParallelEnd));
  set(kImplicitTask, reinterpret_cast<Callback>(OnImplicitTask));
  set(kSyncRegionWait, reinterpret_cast<Callback>(OnWait));
  ListenToOffload(set);
  return 1;
}

constinit Tool own_tool = {.initialize = Initialize, .finalize = [](Data*) {}, .tool_data = 0};

// The tool whose ompt_start_tool() FLIP's stands in front of. A plug-in's is outside the global scope.
Tool* StartHiddenTool(unsigned omp_version, const char* runtime_version) {
  static constexpr std::array kSymbols = {"ompt_start_tool"};
  void* start = FindNext(kSymbols[0]);
  for (const Provider& provider : FindProviders(kSymbols)) {
    // A runtime's definition only looks for the next.
    if (start == nullptr && !provider.is_llvm_runtime) start = provider.definitions[0];
  }
  return start != nullptr ? reinterpret_cast<StartTool>(start)(omp_version, runtime_version) : nullptr;
}

// libomp looks for these only if ompt_start_tool() declines. Archer goes with ThreadSanitizer.
bool RuntimeWillLoadTool() {
  const char* libraries = getenv("OMP_TOOL_LIBRARIES");
  return (libraries != nullptr && *libraries != 0) || __tsan_init != nullptr;
}

}  // namespace

// A runtime takes only one tool, and the user's comes first.
FLIP_EXPORT void* ompt_start_tool(unsigned omp_version, const char* runtime_version) {
  Tool* other = StartHiddenTool(omp_version, runtime_version);
  if (other == nullptr && !RuntimeWillLoadTool()) return &own_tool;
  if (LabelsAreStarted()) {
    Warn({"another OMPT tool is in use, so OpenMP's workers have call paths of their own ",
          "and its waits and target constructs are not shown; run without that tool to get them"});
  }
  return other;
}

}  // namespace flip::runtime
