#include "runtime/services/gpu/cupti/calls.h"

#include <algorithm>

#include "runtime/services/gpu/cupti/activity.h"

namespace flip::runtime::gpu {
namespace {

enum class Memory { kPageable, kHost, kDevice };

Memory MemoryAt(CUdeviceptr address) {
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;  // It stays so for memory that the driver does not know.
  void* result = &type;
  cuda.cuPointerGetAttributes(1, &attribute, &result, address);
  if (type == 0) return Memory::kPageable;
  return type == CU_MEMORYTYPE_HOST ? Memory::kHost : Memory::kDevice;
}

Memory MemoryOf(CUmemorytype type, CUdeviceptr device, const void* host_address) {
  if (type == CU_MEMORYTYPE_UNIFIED) return MemoryAt(device);
  return type == CU_MEMORYTYPE_HOST ? MemoryAt(reinterpret_cast<CUdeviceptr>(host_address)) : Memory::kDevice;
}

Work& Add(Request& request, WorkKind kind, uint64_t size) {
  return request.calls[request.size++].work = {.kind = kind, .size = size};
}

template <typename Arguments>
const Arguments& ArgumentsOf(const void* arguments, Request& request) {
  const auto& typed = *static_cast<const Arguments*>(arguments);
  if constexpr (requires { typed.hStream; }) {
    request.stream = typed.hStream;
    request.has_stream = true;
  }
  return typed;
}

// Even a call with a stream waits for a copy into pageable memory.
void AddCopy(Request& request, Memory from, Memory to, uint64_t bytes) {
  const WorkKind kind = KindOfCopy(from != Memory::kDevice, to != Memory::kDevice);
  const std::span<Call> parts = request.parts();
  const auto same = std::ranges::find(parts, kind, [](const Call& call) { return call.work.kind; });
  if (same != parts.end()) {
    ++same->work.count;
    same->work.size += bytes;
    return;
  }
  Work& work = Add(request, kind, bytes);
  work.blocks = request.has_stream ? to == Memory::kPageable : kind != WorkKind::kCopyOnDevice;
  work.can_be_timed = bytes > 0 && kind != WorkKind::kCopyOnHost;
}

template <typename Arguments>
void ReadCopy(const void* arguments, Request& request) {
  const auto& copy = ArgumentsOf<Arguments>(arguments, request);
  Memory from = Memory::kDevice;
  Memory to = Memory::kDevice;
  if constexpr (requires { copy.srcHost; }) from = Memory::kHost;
  if constexpr (requires { copy.dstHost; })
    to = request.has_stream && MemoryAt(reinterpret_cast<CUdeviceptr>(copy.dstHost)) == Memory::kPageable
             ? Memory::kPageable
             : Memory::kHost;
  if constexpr (requires { copy.src; }) {
    from = MemoryAt(copy.src);
    to = MemoryAt(copy.dst);
  }
  AddCopy(request, from, to, copy.ByteCount);
}

template <typename Arguments>
void ReadBoxCopy(const void* arguments, Request& request) {
  const auto* box = ArgumentsOf<Arguments>(arguments, request).pCopy;
  if (box == nullptr) return;
  uint64_t bytes = box->WidthInBytes * box->Height;
  if constexpr (requires { box->Depth; }) bytes *= box->Depth;
  AddCopy(request, MemoryOf(box->srcMemoryType, box->srcDevice, box->srcHost),
          MemoryOf(box->dstMemoryType, box->dstDevice, box->dstHost), bytes);
}

#if CUDA_VERSION >= 12080
template <typename Arguments>
void ReadBatch(const void* arguments, Request& request) {
  const auto& batch = ArgumentsOf<Arguments>(arguments, request);
  if (batch.srcs == nullptr || batch.dsts == nullptr || batch.sizes == nullptr) return;
  for (size_t i = 0; i < batch.count; ++i)
    AddCopy(request, MemoryAt(batch.srcs[i]), MemoryAt(batch.dsts[i]), batch.sizes[i]);
}

// An array's extents are in its elements.
uint64_t ElementBytes(const CUmemcpy3DOperand& operand) {
  CUDA_ARRAY3D_DESCRIPTOR array{};
  if (operand.type != CU_MEMCPY_OPERAND_TYPE_ARRAY ||
      cuda.cuArray3DGetDescriptor_v2(&array, operand.op.array.array) != CUDA_SUCCESS)
    return 1;
  switch (array.Format) {
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
      return uint64_t{2} * array.NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
      return uint64_t{4} * array.NumChannels;
    default:
      return array.NumChannels;
  }
}

template <typename Arguments>
void ReadBoxBatch(const void* arguments, Request& request) {
  const auto& batch = ArgumentsOf<Arguments>(arguments, request);
  const auto memory = [](const CUmemcpy3DOperand& operand) {
    return operand.type == CU_MEMCPY_OPERAND_TYPE_POINTER ? MemoryAt(operand.op.ptr.ptr) : Memory::kDevice;
  };
  for (size_t i = 0; i < batch.numOps && batch.opList != nullptr; ++i) {
    const CUDA_MEMCPY3D_BATCH_OP& box = batch.opList[i];
    AddCopy(request, memory(box.src), memory(box.dst),
            box.extent.width * box.extent.height * box.extent.depth *
                std::max(ElementBytes(box.src), ElementBytes(box.dst)));
  }
}
#endif

template <typename Arguments>
void ReadFill(const void* arguments, Request& request) {
  const auto& fill = ArgumentsOf<Arguments>(arguments, request);
  uint64_t bytes = 1;
  if constexpr (requires { fill.us; }) bytes = sizeof fill.us;
  if constexpr (requires { fill.ui; }) bytes = sizeof fill.ui;
  if constexpr (requires { fill.N; }) {
    bytes *= fill.N;
  } else {
    bytes *= fill.Width * fill.Height;
  }
  Add(request, WorkKind::kFill, bytes).can_be_timed = bytes > 0;
}

template <typename Launch>
void AddKernel(Request& request, CUfunction function, const Launch& launch) {
  const uint64_t threads = uint64_t{launch.gridDimX} * launch.gridDimY * launch.gridDimZ * launch.blockDimX *
                           launch.blockDimY * launch.blockDimZ;
  Add(request, WorkKind::kKernel, threads).identity = reinterpret_cast<uintptr_t>(function);
}

template <typename Arguments>
void ReadLaunch(const void* arguments, Request& request) {
  const auto& launch = ArgumentsOf<Arguments>(arguments, request);
  AddKernel(request, launch.f, launch);
}

void ReadConfiguredLaunch(const void* arguments, Request& request) {
  const auto& launch = *static_cast<const cuLaunchKernelEx_params*>(arguments);
  if (launch.config != nullptr)
    AddKernel(request, launch.f, ArgumentsOf<CUlaunchConfig>(launch.config, request));
}

void ReadGraphLaunch(const void* arguments, Request& request) {
  const auto& launch = ArgumentsOf<cuGraphLaunch_params>(arguments, request);
  Add(request, WorkKind::kGraph, 0).identity = reinterpret_cast<uintptr_t>(launch.hGraph);
}

template <bool kDrains>
void ReadWait(const void*, Request& request) {
  Work& work = Add(request, WorkKind::kWait, 0);
  work.blocks = true;
  work.drains = kDrains;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): it names a template
#define FLIP_ROW(reader, name, version) {#name, #version, reader<name##version##_params>}

constexpr auto kFunctions = std::to_array<DriverFunction>({
    FLIP_ROW(ReadLaunch, cuLaunchKernel, ),
    FLIP_ROW(ReadLaunch, cuLaunchCooperativeKernel, ),
    {"cuLaunchKernelEx", "", ReadConfiguredLaunch},
    {"cuGraphLaunch", "", ReadGraphLaunch},
    {"cuCtxSynchronize", "", ReadWait<true>},
    {"cuCtxSynchronize", "_v2", ReadWait<true>},
    {"cuStreamSynchronize", "", ReadWait<false>},
    {"cuEventSynchronize", "", ReadWait<false>},
    FLIP_ROW(ReadCopy, cuMemcpy, ),
    FLIP_ROW(ReadCopy, cuMemcpyAsync, ),
    FLIP_ROW(ReadCopy, cuMemcpyPeer, ),
    FLIP_ROW(ReadCopy, cuMemcpyPeerAsync, ),
    FLIP_ROW(ReadCopy, cuMemcpyHtoD, _v2),
    FLIP_ROW(ReadCopy, cuMemcpyDtoH, _v2),
    FLIP_ROW(ReadCopy, cuMemcpyDtoD, _v2),
    FLIP_ROW(ReadCopy, cuMemcpyDtoA, _v2),
    FLIP_ROW(ReadCopy, cuMemcpyAtoD, _v2),
    FLIP_ROW(ReadCopy, cuMemcpyHtoA, _v2),
    FLIP_ROW(ReadCopy, cuMemcpyAtoH, _v2),
    FLIP_ROW(ReadCopy, cuMemcpyAtoA, _v2),
    FLIP_ROW(ReadCopy, cuMemcpyHtoDAsync, _v2),
    FLIP_ROW(ReadCopy, cuMemcpyDtoHAsync, _v2),
    FLIP_ROW(ReadCopy, cuMemcpyDtoDAsync, _v2),
    FLIP_ROW(ReadCopy, cuMemcpyHtoAAsync, _v2),
    FLIP_ROW(ReadCopy, cuMemcpyAtoHAsync, _v2),
    FLIP_ROW(ReadBoxCopy, cuMemcpy2D, _v2),
    FLIP_ROW(ReadBoxCopy, cuMemcpy2DUnaligned, _v2),
    FLIP_ROW(ReadBoxCopy, cuMemcpy2DAsync, _v2),
    FLIP_ROW(ReadBoxCopy, cuMemcpy3D, _v2),
    FLIP_ROW(ReadBoxCopy, cuMemcpy3DAsync, _v2),
    FLIP_ROW(ReadBoxCopy, cuMemcpy3DPeer, ),
    FLIP_ROW(ReadBoxCopy, cuMemcpy3DPeerAsync, ),
#if CUDA_VERSION >= 12080
    FLIP_ROW(ReadBatch, cuMemcpyBatchAsync, ),
    FLIP_ROW(ReadBoxBatch, cuMemcpy3DBatchAsync, ),
#endif
#if CUDA_VERSION >= 13000
    FLIP_ROW(ReadBatch, cuMemcpyBatchAsync, _v2),
    FLIP_ROW(ReadBoxBatch, cuMemcpy3DBatchAsync, _v2),
#endif
    FLIP_ROW(ReadFill, cuMemsetD8, _v2),
    FLIP_ROW(ReadFill, cuMemsetD16, _v2),
    FLIP_ROW(ReadFill, cuMemsetD32, _v2),
    FLIP_ROW(ReadFill, cuMemsetD2D8, _v2),
    FLIP_ROW(ReadFill, cuMemsetD2D16, _v2),
    FLIP_ROW(ReadFill, cuMemsetD2D32, _v2),
    FLIP_ROW(ReadFill, cuMemsetD8Async, ),
    FLIP_ROW(ReadFill, cuMemsetD16Async, ),
    FLIP_ROW(ReadFill, cuMemsetD32Async, ),
    FLIP_ROW(ReadFill, cuMemsetD2D8Async, ),
    FLIP_ROW(ReadFill, cuMemsetD2D16Async, ),
    FLIP_ROW(ReadFill, cuMemsetD2D32Async, ),
});

}  // namespace

std::span<const DriverFunction> DriverFunctions() { return kFunctions; }

}  // namespace flip::runtime::gpu
