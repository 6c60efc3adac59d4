#include "runtime/services/mpi/mpi.h"

#include <dlfcn.h>

#include <algorithm>

#include "base/error.h"
#include "base/run_id.h"
#include "base/settings.h"
#include "runtime/modules/registry.h"
#include "runtime/os/warnings.h"
#include "runtime/record/threads/thread_state.h"
#include "runtime/services/mpi/mpi_tracer.h"
#include "runtime/services/mpi/routing.h"

namespace flip::runtime {
namespace {

enum class Stage { kLooking, kLoaded, kRouting, kGivenUp };

constinit std::atomic<Stage> stage = Stage::kLooking;
constinit uint64_t routed_generation = 0;  // Modules up to it have been routed.
constinit MpiChoice family = MpiChoice::kAuto;
constinit bool is_traced = false;
constinit std::optional<format::RankRecord> launchers_rank;
constinit Tallies traffic_tallies;
constinit mpi::Wrappers wrappers{};
constinit std::atomic<uintptr_t> address_in_wrappers = 0;

// The wrappers may be needed before the profiler starts, which is what reports a bad setting.
Settings ReadSettings() {
  try {
    return SettingsFromEnvironment();
  } catch (const Error&) {
    Settings settings;
    settings.mpi = MpiChoice::kDisabled;
    return settings;
  }
}

// Serial stand-ins for MPI have no profiling interface, or only part of one.
bool IsMpiLibrary(const LinkedObject& object) {
  return object.Find("PMPI_Init") != nullptr && object.Find("PMPI_Type_size_x") != nullptr;
}

// kAuto if it is neither. MPICH's relatives all have the function behind MPI_DUP_FN.
MpiChoice FamilyOf(const LinkedObject& library) {
  if (library.Find("ompi_mpi_comm_world") != nullptr) return MpiChoice::kOpenMpi;
  return library.Find("MPIR_Dup_fn") != nullptr ? MpiChoice::kMpich : MpiChoice::kAuto;
}

bool IsNew(const Module* module) {
  return module != nullptr && module->loaded && module->load_generation > routed_generation &&
         !IsMpiComponent(module->loader_name);
}

// Throws Error.
void Load(const LinkedObject& library, const Settings& settings) {
  const MpiChoice choice = settings.mpi;
  const std::string& name = library.loaded().name;
  if (name.empty()) throw Error("MPI is linked into the program itself; link it as a shared library");
  family = FamilyOf(library);
  if (family == MpiChoice::kAuto && choice == MpiChoice::kAuto) {
    throw Error(name + " is neither Open MPI nor MPICH; if it is compatible with one, name that with --mpi");
  }
  if (family != MpiChoice::kAuto && choice != MpiChoice::kAuto && family != choice) {
    throw Error(name + " is not the MPI that --mpi or FLIP_MPI names; leave the choice to FLIP");
  }
  const bool is_open_mpi = family == MpiChoice::kOpenMpi || choice == MpiChoice::kOpenMpi;
  const std::string path =
      InstalledPath(is_open_mpi ? "flip/libflip-mpi-openmpi.so" : "flip/libflip-mpi-mpich.so");
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = handle != nullptr ? dlsym(handle, "flip_mpi_wrappers") : nullptr;
  if (entry == nullptr) {
    throw Error("FLIP has no wrappers for " + name + " (" + dlerror() +
                "); build FLIP with this MPI's mpicc in FLIP_MPI_COMPILERS");
  }
  is_traced = settings.trace;
  reinterpret_cast<decltype(&flip_mpi_wrappers)>(entry)(wrappers, is_traced ? &MpiTracer() : nullptr);
  address_in_wrappers = reinterpret_cast<uintptr_t>(entry);
}

bool WasCalled(FunctionId function) {
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    if (thread->calls()[function] > 0) return true;
  }
  return false;
}

void NoteRank(const Settings& /*settings*/, bool /*before_main*/) {
  if (const std::optional<Rank> rank = RankFromLauncher()) launchers_rank = {rank->rank, rank->ranks};
}

void AddRecords(format::RecordSink& sink) {
  if (launchers_rank) sink.Add(*launchers_rank);
  if (stage != Stage::kRouting) return;
  if (const Module* module = ModuleAt(address_in_wrappers)) {
    FunctionId id = module->first_function;
    for (const Function& function : FunctionsOf(*module)) {
      if (WasCalled(id++) || function.samples > 0)
        sink.Add(format::RoleRecord{function.key, format::Role::kMpi, 0});
    }
  }
  wrappers.add_records(sink, ProcessId(),
                       [](uint64_t index, uint64_t whole) { return traffic_tallies.Recorded(index, whole); });
}

void RouteNewModules() {
  const std::vector<LoadedObject> loaded = ListLoadedObjects();
  const std::vector<LinkedObject> objects(loaded.begin(), loaded.end());
  // The program may have closed its MPI, and opened another.
  const auto library = std::ranges::find_if(objects, IsMpiLibrary);
  const Module* own = ModuleAt(address_in_wrappers);
  if (library == objects.end() || FamilyOf(*library) != family || own == nullptr) return;
  const auto own_object =
      std::ranges::find_if(objects, [&](const LinkedObject& object) { return object.loaded().Is(*own); });

  const MpiRouter router(objects, *library, wrappers.functions, is_traced);
  if (IsNew(ModuleOf(library->loaded()))) router.LinkWrappers(*own_object);
  if (stage == Stage::kLoaded) {
    if (is_traced) TraceCallsOf(*own);
    stage = Stage::kRouting;
  }
  for (const LinkedObject& object : objects) {
    if (&object != &*own_object && IsNew(ModuleOf(object.loaded()))) router.Route(object);
  }
}

// Loads them once, in a process that has an MPI, and that has sleds or whose MPI is named in FLIP_MPI.
bool LoadMpiWrappers(bool has_sleds) {
  if (stage != Stage::kLooking) return false;
  const Settings settings = ReadSettings();
  if (settings.mpi == MpiChoice::kDisabled || (settings.mpi == MpiChoice::kAuto && !has_sleds)) return false;
  for (const LoadedObject& loaded : ListLoadedObjects()) {
    const LinkedObject object(loaded);
    if (!IsMpiLibrary(object)) continue;
    try {
      Load(object, settings);
      stage = Stage::kLoaded;
    } catch (const Error& error) {
      Warn({"MPI calls are not measured: ", error.what()});
      stage = Stage::kGivenUp;
    }
    break;
  }
  return stage == Stage::kLoaded;
}

// Leads the MPI calls of new modules through the wrappers, if they are loaded.
void RouteMpiCalls() {
  if (stage != Stage::kLoaded && stage != Stage::kRouting) return;
  if (std::ranges::any_of(Modules(), IsNew)) RouteNewModules();
  routed_generation = ModuleGeneration();
}

}  // namespace

constinit Service mpi_service = {.load_libraries = LoadMpiWrappers,
                                 .after_patching = RouteMpiCalls,
                                 .owns_module = IsMpiWrappers,
                                 .prepare = NoteRank,
                                 .in_child = [](Profiler&) { new (&traffic_tallies) Tallies; },
                                 .add_records = AddRecords};

bool IsMpiWrappers(const Module& module) {
  return module.loaded && module.extent.Contains(address_in_wrappers);
}

}  // namespace flip::runtime
