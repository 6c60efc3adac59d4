// The back end for OpenMP's target constructs, through OMPT. The types and numbers are those of the
// OpenMP 5.1 specification.

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <string_view>

#include "runtime/os/warnings.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/gpu/back_ends.h"
#include "runtime/services/gpu/gpu.h"
#include "runtime/services/gpu/work.h"

namespace flip::runtime {
namespace gpu {
namespace {

enum Event { kDeviceInitialize = 12, kTarget = 33, kDataOperation = 34, kSubmit = 35 };
enum Endpoint { kBegin = 1, kEnd = 2 };
enum Operation { kToDevice = 2, kFromDevice = 3, kToDeviceAsync = 18, kFromDeviceAsync = 19 };

// With what LLVM's runtime spends on having a tool.
constexpr Costs kCosts = {.call_ns = 70, .wait_ns = 0, .record_ns = 250, .burst_ns = 2000, .latency_ns = 0};

// The runtime starts all devices, and only those that get work belong in the profile.
struct OffloadDevice {
  const char* type;  // Null unless FLIP measures it.
  bool is_host;      // Only there does the runtime's call last as long as the work.
  std::atomic<bool> has_index;
  uint32_t index;
};

constinit std::array<OffloadDevice, 256> offload_devices{};

// OMPT does not tell which kernel is launched, so FLIP notes that on the way into LLVM's runtime.
struct Target {
  const void* region;
  int64_t device;
  Registers caller;
};

using LaunchKernel = int (*)(void* location, int64_t device, int32_t teams, int32_t threads, void* region,
                             void* arguments);
constinit std::atomic<LaunchKernel> launch_kernel = nullptr;
constinit thread_local Target target [[gnu::tls_model("initial-exec")]] = {};
constinit thread_local Call current_call [[gnu::tls_model("initial-exec")]] = {};

int OnLaunchKernel(void* location, int64_t device, int32_t teams, int32_t threads, void* region,
                   void* arguments) {
  target = {region, device, FLIP_CALLER_REGISTERS()};
  return launch_kernel.load(std::memory_order_relaxed)(location, device, teams, threads, region, arguments);
}

// In each version of a module's table of offload entries, a region's address is followed by its name's.
const char* NameOfRegion(uintptr_t region) {
  const Module* module = ModuleAt(region);
  for (const char* table : {"omp_offloading_entries", "llvm_offload_entries"}) {
    const auto section =
        module != nullptr && module->image ? module->image->FindSection(table) : std::nullopt;
    if (!section) continue;
    const std::span words(reinterpret_cast<const uintptr_t*>(module->bias + section->address),
                          section->bytes.size() / sizeof(uintptr_t));
    const auto found = std::ranges::find(words, region);
    if (words.end() - found >= 2) return reinterpret_cast<const char*>(found[1]);
  }
  return "(OpenMP target region)";
}

OffloadDevice* DeviceAt(int64_t number) {
  return number >= 0 && number < std::ssize(offload_devices) && offload_devices[number].type != nullptr
             ? &offload_devices[number]
             : nullptr;
}

void OnDeviceInitialize(int number, const char* type, void*, void*, const char*) {
  const std::string_view name = type != nullptr ? type : "";
  // The CUDA back end sees all that happens on NVIDIA's.
  if (number < 0 || number >= std::ssize(offload_devices) || name.starts_with("sm_") || !StartCollecting())
    return;
  offload_devices[number].is_host = name.starts_with("generic");
  offload_devices[number].type = strdup(type != nullptr ? type : "");
}

[[gnu::noinline]] void GiveIndex(OffloadDevice& device) {
  static constinit Mutex mutex;
  const BlockedSignals blocked;
  const std::lock_guard lock(mutex);
  if (device.has_index) return;
  if (!device.is_host)
    Warn({"OpenMP does not tell how long work takes on a device of type ", device.type,
          ", so it is only counted"});
  device.index = AddDevice(format::DeviceApi::kOpenMp, &device - offload_devices.data(),
                           device.is_host ? "host" : device.type, "", kCosts);
  device.has_index = true;
}

void Begin(OffloadDevice& device, const Registers& caller) {
  if (!device.has_index.load(std::memory_order_acquire)) GiveIndex(device);
  Work& work = current_call.work;
  work.device = device.index;
  work.blocks = work.lasts_the_call = work.can_be_timed = device.is_host;
  BeginCall(current_call, caller);
}

void End() {
  EndCall(current_call, true);
  current_call.site = nullptr;
}

void OnTarget(int, Endpoint endpoint, int device, void*, void*, void*, const void*) {
  if (endpoint == kBegin) target.device = device;
}

void OnSubmit(Endpoint endpoint, void*, void*, unsigned) {
  if (endpoint == kEnd) return End();
  const Target launched = std::exchange(target, {});
  OffloadDevice* device = DeviceAt(launched.device);
  if (device == nullptr) return;
  current_call.work = {.identity = reinterpret_cast<uintptr_t>(launched.region), .name_of = NameOfRegion};
  Begin(*device, launched.region != nullptr ? launched.caller : FLIP_CALLER_REGISTERS());
}

void OnDataOperation(Endpoint endpoint, void*, void*, void*, Operation operation, void*, int source, void*,
                     int destination, size_t bytes, const void*) {
  const bool is_to_device = operation == kToDevice || operation == kToDeviceAsync;
  if (!is_to_device && operation != kFromDevice && operation != kFromDeviceAsync) return;
  if (endpoint == kEnd) return End();
  OffloadDevice* device = DeviceAt(is_to_device ? destination : source);
  if (device == nullptr) return;
  if (DeviceAt(is_to_device ? source : destination) != nullptr) {
    current_call.work = {.name = "OpenMP copy", .kind = WorkKind::kCopyOnDevice, .size = bytes};
  } else {
    current_call.work = {.name = "OpenMP copy",
                         .kind = is_to_device ? WorkKind::kCopyToDevice : WorkKind::kCopyToHost,
                         .size = bytes};
  }
  Begin(*device, FLIP_CALLER_REGISTERS());
}

}  // namespace

void WatchOffloadCalls(uint64_t done) {
  for (const Module* module : Modules()) {
    if (!IsLibrary(*module, "libomptarget.so")) continue;
    launch_kernel = reinterpret_cast<LaunchKernel>(
        Redirect(*module, "__tgt_target_kernel", reinterpret_cast<void*>(OnLaunchKernel), done));
    return;
  }
}

}  // namespace gpu

void ListenToOffload(int (*set_callback)(int event, void (*callback)())) {
  if (!gpu::IsWanted()) return;
  set_callback(gpu::kTarget, reinterpret_cast<void (*)()>(gpu::OnTarget));
  set_callback(gpu::kDeviceInitialize, reinterpret_cast<void (*)()>(gpu::OnDeviceInitialize));
  set_callback(gpu::kDataOperation, reinterpret_cast<void (*)()>(gpu::OnDataOperation));
  set_callback(gpu::kSubmit, reinterpret_cast<void (*)()>(gpu::OnSubmit));
}

}  // namespace flip::runtime
