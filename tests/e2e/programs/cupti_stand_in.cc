// Stands in for the driver and for CUPTI on a machine without a GPU. It is built under both names, and each
// library's part is used. Like CUPTI it keeps a record only if its kind was enabled during its call.
#include "cupti_stand_in.h"

#include <cupti.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace {

#define NAME(name) {#name, CUPTI_DRIVER_TRACE_CBID_##name}
const auto& ids = *new std::map<std::string, CUpti_CallbackId>{
    NAME(cuLaunchKernel),      NAME(cuLaunchKernel_ptsz),     NAME(cuLaunchKernelEx),
    NAME(cuGraphLaunch),       NAME(cuMemcpyHtoD_v2),         NAME(cuMemcpyDtoHAsync_v2),
    NAME(cuMemcpyDtoD_v2),     NAME(cuMemsetD8_v2),           NAME(cuStreamSynchronize),
    NAME(cuCtxSynchronize_v2), NAME(cuStreamBeginCapture_v2), NAME(cuStreamEndCapture),
    NAME(cuGraphExecUpdate_v2)};

CUpti_CallbackFunc subscriber;
CUpti_BuffersCallbackRequestFunc give_buffer;
CUpti_BuffersCallbackCompleteFunc take_buffer;
auto& enabled_ids = *new std::set<CUpti_CallbackId>;
auto& mutex = *new std::recursive_mutex;
uint64_t enabled_kinds;
auto& kinds_by_call = *new std::map<uint32_t, uint64_t>;
auto& waiting = *new std::vector<StandInRecord>;
size_t dropped;
uint32_t latest_graph_launch, latest_recorded_graph_launch;

}  // namespace

extern "C" {

CUresult cuInit(unsigned) {
  const char* path = getenv("CUDA_INJECTION64_PATH");
  if (void* library = path != nullptr ? dlopen(path, RTLD_LAZY) : nullptr) {
    if (void* start = dlsym(library, "InitializeInjection")) reinterpret_cast<int (*)()>(start)();
  }
  return CUDA_SUCCESS;
}
CUresult cuCtxGetDevice(CUdevice* device) { return *device = 0, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char* name, int, CUdevice) { return strcpy(name, "Stand-in"), CUDA_SUCCESS; }
CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice) { return memset(uuid, 0xa7, sizeof *uuid), CUDA_SUCCESS; }
CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR*, CUarray) { return CUDA_ERROR_INVALID_VALUE; }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  *status = reinterpret_cast<uintptr_t>(stream) == kCapturedStream ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                                   : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}
CUresult cuPointerGetAttributes(unsigned, CUpointer_attribute*, void** results, CUdeviceptr address) {
  *static_cast<unsigned*>(results[0]) = address == kPinnedAddress ? CU_MEMORYTYPE_HOST : 0;
  return CUDA_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t* version) {
  const char* other = getenv("STAND_IN_VERSION");
  return *version = other != nullptr ? atoi(other) : CUPTI_API_VERSION, CUPTI_SUCCESS;
}
CUptiResult cuptiGetResultString(CUptiResult, const char** text) { return *text = "an error", CUPTI_SUCCESS; }
CUptiResult cuptiGetTimestamp(uint64_t* ns) { return *ns = StandInNs(), CUPTI_SUCCESS; }
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain, uint32_t id, const char** name) {
  const auto found = std::ranges::find_if(ids, [&](const auto& entry) { return entry.second == id; });
  return found == ids.end() ? CUPTI_ERROR_INVALID_PARAMETER : (*name = found->first.c_str(), CUPTI_SUCCESS);
}
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void*) {
  if (subscriber != nullptr || getenv("STAND_IN_IS_HELD") != nullptr)
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  subscriber = callback;
  return *handle = reinterpret_cast<CUpti_SubscriberHandle>(&subscriber), CUPTI_SUCCESS;
}
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  return subscriber = nullptr, enabled_ids.clear(), CUPTI_SUCCESS;
}
CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain, CUpti_CallbackId id) {
  return enabled_ids.insert(id), CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc give,
                                           CUpti_BuffersCallbackCompleteFunc take) {
  return give_buffer = give, take_buffer = take, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return enabled_kinds |= uint64_t{1} << kind, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return enabled_kinds &= ~(uint64_t{1} << kind), CUPTI_SUCCESS;
}
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* count) {
  return *count = std::exchange(dropped, 0), CUPTI_SUCCESS;
}
CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + sizeof(StandInRecord);
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

// The newest records come first, since CUPTI promises no order.
CUptiResult cuptiActivityFlushAll(uint32_t) {
  const std::lock_guard lock(mutex);
  while (!waiting.empty() || dropped > 0) {
    uint8_t* buffer = nullptr;
    size_t size = 0, most = 0;
    give_buffer(&buffer, &size, &most);
    const size_t count = std::min(waiting.size(), size / sizeof(StandInRecord));
    memcpy(buffer, waiting.data() + waiting.size() - count, count * sizeof(StandInRecord));
    waiting.resize(waiting.size() - count);
    take_buffer(nullptr, 0, buffer, size, count * sizeof(StandInRecord));
  }
  return CUPTI_SUCCESS;
}

void StandInCall(const char* name, const void* arguments, const char* kernel, uint32_t correlation,
                 CUresult result, uint64_t ns) {
  const auto id = ids.find(name);
  if (id == ids.end() || !enabled_ids.contains(id->second)) return;
  uint64_t kept = 0;
  CUpti_CallbackData data = {
      CUPTI_API_ENTER, name,       arguments, nullptr, kernel, reinterpret_cast<CUcontext>(8), 1,
      &kept,           correlation};
  subscriber(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id->second, &data);
  if (enabled_kinds != 0) kinds_by_call[correlation] = enabled_kinds;
  if (id->second == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch) {
    latest_graph_launch = correlation;
    if (enabled_kinds != 0) latest_recorded_graph_launch = correlation;
  }
  for (const uint64_t end = StandInNs() + ns; StandInNs() < end;) {
  }
  data.callbackSite = CUPTI_API_EXIT;
  data.functionReturnValue = &result;
  subscriber(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id->second, &data);
}

void StandInFinish(const StandInRecord& record, uint32_t correlation, bool is_dropped) {
  const auto kinds = kinds_by_call.find(correlation);
  const std::lock_guard lock(mutex);
  // A real graph goes on writing its kernels' ends into the records of its latest recorded launch.
  if (correlation == latest_graph_launch && correlation != latest_recorded_graph_launch &&
      record.any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && !waiting.empty() &&
      waiting.back().any.kind == record.any.kind &&
      waiting.back().kernel.correlationId == latest_recorded_graph_launch)
    waiting.back().kernel.end = record.kernel.end;
  if (kinds == kinds_by_call.end() || (kinds->second >> record.any.kind & 1) == 0) return;
  is_dropped ? void(++dropped) : waiting.push_back(record);
}
}
