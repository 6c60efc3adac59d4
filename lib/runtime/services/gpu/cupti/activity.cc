#include "runtime/services/gpu/cupti/activity.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <utility>

namespace flip::runtime::gpu {
namespace {

// CUPTI hands a buffer over only when all of its work is done, so a small one holds few records back.
constexpr size_t kBufferBytes = size_t{128} << 10;
constexpr useconds_t kFlushPeriodUs = 200'000;

constexpr std::array kKinds = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                               CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
enum KindBit : uint8_t { kKernels = 1, kCopies = 2, kPeerCopies = 4, kFills = 8 };

constinit std::mutex switching;
constinit std::atomic<uint32_t> enabled_kinds = 0;
constinit std::atomic<uint32_t> timed_calls = 0;  // In progress.
constinit std::mutex flushing;
constinit std::atomic<bool> is_stopped = true;

uint32_t KindsOf(WorkKind kind) {
  switch (kind) {
    case WorkKind::kKernel:
      return kKernels;
    case WorkKind::kCopyOnDevice:
      return kCopies | kPeerCopies;
    case WorkKind::kFill:
      return kFills;
    case WorkKind::kGraph:
      return kKernels | kCopies | kPeerCopies | kFills;
    default:
      return kCopies;
  }
}

void SwitchTo(uint32_t kinds) {
  for (size_t i = 0; i < kKinds.size(); ++i) {
    if (((kinds ^ enabled_kinds) >> i & 1) == 0) continue;
    const CUptiResult result =
        ((kinds >> i & 1) != 0 ? cuda.cuptiActivityEnable : cuda.cuptiActivityDisable)(kKinds[i]);
    if (result != CUPTI_SUCCESS)
      host->give_up(("it is only counted, since CUPTI refuses to time it with " + Describe(result)).c_str());
  }
  enabled_kinds = kinds;
}

template <typename Record>
Span SpanOf(const Record& record, WorkKind kind, uint64_t bytes, const char* name = nullptr) {
  return {record.start, record.end, bytes, name, record.correlationId, record.streamId, kind};
}

WorkKind KindOfCopy(uint8_t kind) {
  const bool is_on_host = kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
  return gpu::KindOfCopy(
      is_on_host || kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD || kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOA,
      is_on_host || kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH || kind == CUPTI_ACTIVITY_MEMCPY_KIND_ATOH);
}

// These are the structures of CUDA 12.0. Later ones begin with the same fields.
std::optional<Span> SpanOf(const CUpti_Activity* record) {
  switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
      const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
      return SpanOf(kernel, WorkKind::kKernel, 0, kernel.name != nullptr ? kernel.name : "");
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      const auto& copy = *reinterpret_cast<const CUpti_ActivityMemcpy5*>(record);
      return SpanOf(copy, KindOfCopy(copy.copyKind), copy.bytes);
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY2: {
      const auto& copy = *reinterpret_cast<const CUpti_ActivityMemcpyPtoP4*>(record);
      return SpanOf(copy, WorkKind::kCopyOnDevice, copy.bytes);
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& fill = *reinterpret_cast<const CUpti_ActivityMemset4*>(record);
      return SpanOf(fill, WorkKind::kFill, fill.bytes);
    }
    default:
      return std::nullopt;
  }
}

void CUPTIAPI GiveBuffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = static_cast<uint8_t*>(malloc(kBufferBytes));
  *size = *buffer != nullptr ? kBufferBytes : 0;
  *most_records = 0;
}

void Deliver(std::span<const Span> spans, uint64_t dropped) {
  uint64_t now_ns = 0;
  cuda.cuptiGetTimestamp(&now_ns);
  host->add_spans(spans, now_ns, dropped);
}

void CUPTIAPI TakeBuffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t, size_t used) {
  std::array<Span, 64> spans;  // Few, since launches wait while the service takes them.
  size_t count = 0;
  for (CUpti_Activity* record = nullptr;
       cuda.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    // Work that was still running at the last flush has no times.
    const std::optional<Span> span = SpanOf(record);
    if (span && span->begin_ns != 0 && span->end_ns >= span->begin_ns) spans[count++] = *span;
    if (count == spans.size()) Deliver(std::span(spans).first(std::exchange(count, 0)), 0);
  }
  size_t dropped = 0;
  cuda.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
  Deliver(std::span(spans).first(count), dropped);
  free(buffer);
}

// CUPTI would keep a buffer until it is full, and the snapshot thread cannot call it.
void* FlushNowAndThen(void*) {
  pthread_setname_np(pthread_self(), "flip-cupti");
  for (;;) {
    usleep(kFlushPeriodUs);
    const std::lock_guard lock(flushing);
    if (is_stopped) return nullptr;
    cuda.cuptiActivityFlushAll(0);
    host->settle(false);
  }
}

}  // namespace

WorkKind KindOfCopy(bool is_from_host, bool is_to_host) {
  if (is_from_host) return is_to_host ? WorkKind::kCopyOnHost : WorkKind::kCopyToDevice;
  return is_to_host ? WorkKind::kCopyToHost : WorkKind::kCopyOnDevice;
}

CUptiResult StartActivity() {
  const CUptiResult result = cuda.cuptiActivityRegisterCallbacks(GiveBuffer, TakeBuffer);
  if (result != CUPTI_SUCCESS) return result;
  is_stopped = false;
  // Without it the records still come, if late.
  if (pthread_t thread; pthread_create(&thread, nullptr, FlushNowAndThen, nullptr) == 0)
    pthread_detach(thread);
  return result;
}

void StopActivity() {
  const std::lock_guard lock(flushing);
  if (is_stopped.exchange(true)) return;
  {
    const std::lock_guard switch_lock(switching);
    SwitchTo(0);
  }
  cuda.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  host->settle(true);
}

void BeforeWork(std::span<const Call> calls, bool needs_records) {
  if (!needs_records && enabled_kinds.load(std::memory_order_relaxed) == 0) return;
  uint32_t kinds = 0;
  for (const Call& call : calls) kinds |= needs_records ? KindsOf(call.work.kind) : 0;
  const std::lock_guard lock(switching);
  if (needs_records) ++timed_calls;
  if (!is_stopped) SwitchTo(timed_calls > 0 ? enabled_kinds | kinds : 0);
}

void AfterWork(bool needs_records) {
  if (needs_records) --timed_calls;
}

}  // namespace flip::runtime::gpu
