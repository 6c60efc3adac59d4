#include "runtime/services/gpu/gpu.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "runtime/services/gpu/back_ends.h"
#include "runtime/services/gpu/collector.h"
#include "runtime/services/gpu/records.h"
#include "runtime/services/gpu/work.h"

namespace flip::runtime {
namespace gpu {
namespace {

constinit uint64_t watched_generation = 0;

void WatchNewModules() {
  WatchForCudaUsers(watched_generation);
  WatchOffloadCalls(watched_generation);
  watched_generation = ModuleGeneration();
}

// Another thread may have been in the middle of changing the parent's.
void RestartInChild(Profiler& /*profiler*/) {
  if (current_thread != nullptr) ForgetDeviceThread(*current_thread);
  if (const Collector* inherited = collector) collector = new Collector(inherited->devices());
}

}  // namespace

// A back end may be needed before the profiler starts, which is what reports a bad setting.
bool IsWanted() {
  try {
    return SettingsFromEnvironment().gpu;
  } catch (const Error&) {
    return false;
  }
}

bool IsLibrary(const Module& module, std::string_view file_prefix) {
  const std::string_view name = module.loader_name;
  return module.loaded && name.substr(name.rfind('/') + 1).starts_with(file_prefix);
}

void* Redirect(const Module& library, const char* function, void* stand_in, uint64_t done) {
  static constinit const char* wanted = nullptr;
  wanted = function;
  const std::vector<LoadedObject> objects = ListLoadedObjects();
  const auto own =
      std::ranges::find_if(objects, [&](const LoadedObject& object) { return object.Is(library); });
  void* definition = own != objects.end() ? LinkedObject(*own).Find(function) : nullptr;
  for (const LoadedObject& loaded : objects) {
    const Module* module = ModuleOf(loaded);
    if (definition == nullptr || module == nullptr || module == &library || module->load_generation <= done)
      continue;
    const LinkedObject object(loaded);
    for (const LinkedObject::Import& import :
         object.Imports([](const char* name) { return strcmp(name, wanted) == 0; })) {
      if (import.is_lazy || *import.slot == definition) object.Rebind(import, stand_in);
    }
  }
  return definition;
}

}  // namespace gpu

constinit Service gpu_service = {.slot_bytes = sizeof(void*),
                                 .load_libraries = gpu::LoadCudaBackEnd,
                                 .after_patching = gpu::WatchNewModules,
                                 .runs_own_code = gpu::IsAttachingCuda,
                                 .sample = gpu::NoteSample,
                                 .reset = gpu::ResetDevices,
                                 .in_child = gpu::RestartInChild,
                                 .add_definitions = gpu::BeginSnapshot,
                                 .add_thread_records = gpu::AddThreadRecords,
                                 .add_records = gpu::AddDeviceRecords};

}  // namespace flip::runtime
