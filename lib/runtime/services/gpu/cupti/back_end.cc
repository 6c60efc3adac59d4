// The back end for CUDA: CUPTI's subscriber. It listens to the driver alone, through which the runtime and
// all libraries go. Its globals have no destructors, since the driver calls it during exit.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "runtime/services/gpu/cupti/activity.h"
#include "runtime/services/gpu/cupti/calls.h"

namespace flip::runtime::gpu {
namespace {

// As measured with an H100 and an H200: what they add to a program that launches without pause. Most of a
// call's cost is CUPTI's, whose hooks stay in every launch once any record has been asked for.
constexpr Costs kCosts = {
    .call_ns = 500, .wait_ns = 100, .record_ns = 1500, .burst_ns = 50'000, .latency_ns = 4000};

// Calls that ask for no work, but change what later ones mean.
enum class Change : uint8_t {
  kNone,
  kBeginCapture,
  kEndCapture,
  kUnload,
  kChangeGraph,
  kDestroyGraph,
  kAddCondition
};

constexpr auto kChanges = std::to_array<std::pair<std::string_view, Change>>({
    {"cuStreamBeginCapture", Change::kBeginCapture},
    {"cuStreamEndCapture", Change::kEndCapture},
    {"cuModuleUnload", Change::kUnload},
    {"cuLibraryUnload", Change::kUnload},
    {"cuGraphExecUpdate", Change::kChangeGraph},
    {"cuGraphExecKernelNodeSetParams", Change::kChangeGraph},
    {"cuGraphExecMemcpyNodeSetParams", Change::kChangeGraph},
    {"cuGraphExecMemsetNodeSetParams", Change::kChangeGraph},
    {"cuGraphExecChildGraphNodeSetParams", Change::kChangeGraph},
    {"cuGraphExecNodeSetParams", Change::kChangeGraph},
    {"cuGraphNodeSetEnabled", Change::kChangeGraph},
    {"cuGraphExecDestroy", Change::kDestroyGraph},
    {"cuGraphConditionalHandleCreate", Change::kAddCondition},
});

struct Callback {
  const DriverFunction* function;
  Change change;
  bool has_stream_per_thread;
};

// A handle may serve another graph once the first is destroyed.
struct Graph {
  uintptr_t serial;
  bool has_changed = false;
  bool was_timed = false;  // At its latest launch.
};

struct CallingThread {
  Request request;
  bool needs_records;
  uint32_t depth;  // The driver may call its own functions.
  CUcontext context;
  uint32_t context_id;
  uint32_t device;
};

constinit std::array<Callback, CUPTI_DRIVER_TRACE_CBID_SIZE> callbacks{};
constinit std::atomic<int> open_captures = 0;
constinit std::atomic<uintptr_t> unloads = 0;  // After one, another kernel may have the same handle.
constinit std::atomic<bool> has_conditions = false;
constinit thread_local CallingThread calling_thread{};

constinit std::mutex attaching;
constinit CUpti_SubscriberHandle subscriber = nullptr;
constinit bool is_unwelcome = false;
constinit pid_t attached_process = 0;

constinit std::mutex mutex;
constinit std::unordered_map<CUdevice, uint32_t>* devices = nullptr;
constinit std::unordered_map<uintptr_t, Graph>* graphs = nullptr;
constinit uintptr_t graph_serials = 0;

uint32_t AddDevice(CUdevice device) {
  std::array<char, 256> name{};
  cuda.cuDeviceGetName(name.data(), name.size() - 1, device);
  std::array<char, 2 * sizeof(CUuuid) + 1> identity{};
  if (CUuuid uuid; cuda.cuDeviceGetUuid_v2(&uuid, device) == CUDA_SUCCESS) {
    for (size_t i = 0; i < sizeof uuid; ++i)
      snprintf(&identity[2 * i], 3, "%02x", static_cast<uint8_t>(uuid.bytes[i]));
  }
  return host->add_device(format::DeviceApi::kCuda, device, name.data(), identity.data(), kCosts);
}

// Returns false if the thread has no context, so that its call will fail.
bool FindDevice(CallingThread& thread, const CUpti_CallbackData& data) {
  if (data.context == nullptr) return false;
  if (data.context == thread.context && data.contextUid == thread.context_id) return true;
  CUdevice device = 0;
  if (cuda.cuCtxGetDevice(&device) != CUDA_SUCCESS) return false;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = devices->try_emplace(device);
  if (is_new) entry->second = AddDevice(device);
  thread.context = data.context;
  thread.context_id = data.contextUid;
  thread.device = entry->second;
  return true;
}

// Such a call only adds a node to a graph.
bool IsCaptured(const Request& request, const Callback& callback) {
  if (!request.has_stream || open_captures.load(std::memory_order_relaxed) == 0) return false;
  const bool is_per_thread = request.stream == nullptr && callback.has_stream_per_thread;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuda.cuStreamIsCapturing(is_per_thread ? CU_STREAM_PER_THREAD : request.stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// Under `mutex`.
Graph& GraphOf(uintptr_t handle) { return graphs->try_emplace(handle, Graph{++graph_serials}).first->second; }

// A graph goes on writing its kernels' ends into the records of its latest recorded launch. So one more
// launch is recorded after the last timed one, and ignored. Returns whether this one needs records.
bool BeginGraph(Call& call) {
  const uintptr_t handle = call.work.identity;
  {
    const std::lock_guard lock(mutex);
    const Graph& graph = GraphOf(handle);
    call.work.identity = graph.serial;
    call.work.may_have_changed = graph.has_changed || has_conditions;
  }
  host->begin(call);
  const std::lock_guard lock(mutex);
  return std::exchange(GraphOf(handle).was_timed, call.is_timed) || call.is_timed;
}

// Returns whether it needs records.
bool BeginPart(Call& call, const CUpti_CallbackData& data) {
  if (call.work.kind == WorkKind::kGraph) return BeginGraph(call);
  if (call.work.kind == WorkKind::kKernel) {
    constexpr unsigned kAddressBits = 48;
    call.work.identity ^= (unloads.load(std::memory_order_relaxed) + data.contextUid) << kAddressBits;
    if (data.symbolName != nullptr) call.work.name = data.symbolName;
  }
  host->begin(call);
  return call.is_timed;
}

void BeginRequest(CallingThread& thread, const Callback& callback, const CUpti_CallbackData& data) {
  Request& request = thread.request;
  request.size = 0;
  request.has_stream = thread.needs_records = false;
  if (!FindDevice(thread, data)) return;
  callback.function->read(data.functionParams, request);
  if (IsCaptured(request, callback)) request.size = 0;
  for (Call& call : request.parts()) {
    call.work.name = callback.function->name;
    call.work.device = thread.device;
    call.work.correlation = data.correlationId;
    if (BeginPart(call, data)) thread.needs_records = true;
  }
  if (request.size > 0 && request.calls[0].work.kind != WorkKind::kWait)
    BeforeWork(request.parts(), thread.needs_records);
}

CUresult ResultOf(const CUpti_CallbackData& data) {
  return *static_cast<const CUresult*>(data.functionReturnValue);
}

void NoteChange(Change change, const CUpti_CallbackData& data) {
  const CUresult result = ResultOf(data);
  // A capture that has gone wrong ends too.
  if (change == Change::kEndCapture && result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) --open_captures;
  if (result != CUDA_SUCCESS) return;
  if (change == Change::kBeginCapture) ++open_captures;
  if (change == Change::kEndCapture) --open_captures;
  if (change == Change::kUnload) ++unloads;
  if (change == Change::kAddCondition) has_conditions = true;
  if (change != Change::kChangeGraph && change != Change::kDestroyGraph) return;
  // It is the first argument of all of them.
  const auto handle = reinterpret_cast<uintptr_t>(*static_cast<const CUgraphExec*>(data.functionParams));
  const std::lock_guard lock(mutex);
  GraphOf(handle).has_changed = true;
  if (change == Change::kDestroyGraph) graphs->erase(handle);
}

void CUPTIAPI OnCallback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* details) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= callbacks.size()) return;
  const auto& data = *static_cast<const CUpti_CallbackData*>(details);
  const Callback& callback = callbacks[id];
  const bool is_entry = data.callbackSite == CUPTI_API_ENTER;
  if (callback.function == nullptr) {
    if (!is_entry) NoteChange(callback.change, data);
    return;
  }
  CallingThread& thread = calling_thread;
  if (is_entry) {
    if (thread.depth++ == 0) BeginRequest(thread, callback, data);
  } else if (thread.depth > 0) {
    if (thread.depth == 1) {
      AfterWork(thread.needs_records);
      for (Call& call : thread.request.parts()) host->end(call, ResultOf(data) == CUDA_SUCCESS);
    }
    --thread.depth;
  }
}

Callback CallbackNamed(std::string_view name) {
  Callback callback{};
  callback.has_stream_per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
  if (callback.has_stream_per_thread) name = name.substr(0, name.rfind('_'));
  for (const DriverFunction& function : DriverFunctions()) {
    const std::string_view stem = function.name;
    if (name.starts_with(stem) && name.substr(stem.size()) == function.version) callback.function = &function;
  }
  for (const auto& [prefix, change] : kChanges) {
    if (name.starts_with(prefix)) callback.change = change;
  }
  return callback;
}

CUptiResult EnableCallbacks() {
  for (CUpti_CallbackId id = 0; id < callbacks.size(); ++id) {
    const char* name = nullptr;
    if (cuda.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || name == nullptr)
      continue;
    const Callback& callback = callbacks[id] = CallbackNamed(name);
    if (callback.function == nullptr && callback.change == Change::kNone) continue;
    if (const CUptiResult result = cuda.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
        result != CUPTI_SUCCESS)
      return result;
  }
  return CUPTI_SUCCESS;
}

void Unsubscribe() {
  StopActivity();
  cuda.cuptiUnsubscribe(std::exchange(subscriber, nullptr));
}

// A forked child has none of CUPTI's threads, and a signal handler may have interrupted a call of the driver.
void AtExit() {
  if (getpid() == attached_process && calling_thread.depth == 0) StopActivity();
}

void Attach() {
  const std::lock_guard lock(attaching);
  if (is_unwelcome) return host->give_up("the program uses CUPTI itself");
  if (std::exchange(attached_process, getpid()) != 0) return;
  if (const std::string fault = OpenLibraries(); !fault.empty()) return host->give_up(fault.c_str());
  devices = new std::unordered_map<CUdevice, uint32_t>;
  graphs = new std::unordered_map<uintptr_t, Graph>;

  CUptiResult result = cuda.cuptiSubscribe(&subscriber, OnCallback, nullptr);
  if (result != CUPTI_SUCCESS) subscriber = nullptr;
  if (result == CUPTI_SUCCESS) result = StartActivity();
  if (result == CUPTI_SUCCESS) result = EnableCallbacks();
  if (result == CUPTI_SUCCESS) {
    atexit(AtExit);
    return;
  }
  if (subscriber != nullptr) Unsubscribe();
  host->give_up(result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                    ? "another profiler or a debugger holds CUPTI; run without it"
                    : ("CUPTI answers " + Describe(result) + "; check that it suits the driver").c_str());
}

void Detach() {
  const std::lock_guard lock(attaching);
  is_unwelcome = true;
  if (subscriber == nullptr || getpid() != attached_process) return;
  Unsubscribe();
  host->give_up("the program uses CUPTI itself from here on");
}

}  // namespace
}  // namespace flip::runtime::gpu

extern "C" [[gnu::visibility("default")]] flip::runtime::gpu::CudaBackEnd flip_cuda_back_end(
    const flip::runtime::gpu::Host& host) {
  flip::runtime::gpu::host = &host;
  return {.detach = flip::runtime::gpu::Detach};
}

// The driver calls it as it starts.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  using flip::runtime::gpu::host;
  if (host != nullptr) host->start(flip::runtime::gpu::Attach);
  return 1;
}
