// Known work for a real GPU. The argument names a scene; gpu_checks.py has what each must give.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cupti.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#define CHECK(call)                                \
  if (const int error = (call)) {                  \
    fprintf(stderr, "%s gave %d\n", #call, error); \
    exit(1);                                       \
  }
#define SCENE extern "C" __attribute__((noinline, noipa)) void

enum Use { kShared, kStreams, kRefused, kThread, kGraphA, kGraphB, kBrief, kUneven, kRare, kLong };

template <Use kUse>
__global__ void Spin(long cycles) {
  for (const long end = clock64() + cycles; clock64() < end;) {
  }
}

constexpr size_t kBytes = 1 << 20;
constexpr long kCyclesPerMs = 1'500'000;
char *device, *pinned, *pageable;
cudaStream_t streams[2];

void Burn(double seconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (std::chrono::steady_clock::now() < end) {
  }
}

SCENE copies() {
  CHECK(cudaMemcpy(device, pageable, kBytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpyAsync(device, pinned, 1000, cudaMemcpyDefault, streams[0]));
  CHECK(cudaMemcpy2D(device, 512, pageable, 512, 100, 7, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpyAsync(pinned, device, 3000, cudaMemcpyDeviceToHost, streams[0]));
  CHECK(cudaMemcpy(pageable, device, 50, cudaMemcpyDefault));
  CHECK(cudaMemcpy(device + kBytes, device, 4096, cudaMemcpyDeviceToDevice));
  CHECK(cudaMemset(device, 0, 777));
  CHECK(cudaMemsetAsync(device, 0, 1 << 16, streams[1]));
  CHECK(cudaDeviceSynchronize());
}

SCENE launch_shared() {
  Spin<kShared><<<1, 32>>>(1000);
  CHECK(cudaDeviceSynchronize());
}
SCENE first_caller() {
  launch_shared();
  asm("");
}
SCENE second_caller() {
  launch_shared();
  asm("");
}

SCENE two_streams() {
  for (int i = 0; i < 20; ++i) Spin<kStreams><<<1, 32, 0, streams[i % 2]>>>(20 * kCyclesPerMs);
  CHECK(cudaDeviceSynchronize());
}

SCENE refused() {
  Spin<kRefused><<<1, 4096>>>(1);
  if (cudaGetLastError() == cudaSuccess) exit(1);
}

SCENE other_thread() {
  Spin<kThread><<<1, 32, 0, streams[1]>>>(1000);
  CHECK(cudaStreamSynchronize(streams[1]));
}

SCENE graph(int launches) {
  cudaGraph_t captured;
  cudaGraphExec_t runnable;
  CHECK(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
  Spin<kGraphA><<<1, 32, 0, streams[0]>>>(5000);
  Spin<kGraphB><<<1, 32, 0, streams[0]>>>(10'000);
  Spin<kGraphB><<<1, 32, 0, streams[0]>>>(20'000);
  CHECK(cudaMemcpyAsync(pinned, device, 4096, cudaMemcpyDeviceToHost, streams[0]));
  CHECK(cudaStreamEndCapture(streams[0], &captured));
  CHECK(cudaGraphInstantiate(&runnable, captured));
  for (int i = 0; i < launches; ++i) CHECK(cudaGraphLaunch(runnable, streams[0]));
  CHECK(cudaStreamSynchronize(streams[0]));
}

SCENE blas() {
  cublasHandle_t handle;
  const double one = 1;
  auto* matrix = reinterpret_cast<double*>(device);
  CHECK(cublasCreate(&handle));
  for (int i = 0; i < 10; ++i)
    CHECK(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 256, 256, 256, &one, matrix, 256, matrix, 256, &one,
                      matrix + (1 << 17), 256));
  CHECK(cudaDeviceSynchronize());
}

SCENE many(int rounds) {
  for (int i = 0; i < rounds; ++i) {
    Spin<kBrief><<<1, 32>>>(2000);
    Spin<kUneven><<<1, 32>>>(5000 + i % 7 * 500);
    if (i % 5000 == 4999) Spin<kRare><<<1, 32>>>(kCyclesPerMs * 2);
    if (i % 2 == 0) CHECK(cudaDeviceSynchronize());
  }
  CHECK(cudaDeviceSynchronize());
}

SCENE beside_device() {
  Burn(0.4);
  asm("");
}
SCENE without_device() {
  Burn(0.4);
  asm("");
}

void Subscribe() {
  CUpti_SubscriberHandle subscriber;
  CHECK(cuptiSubscribe(
      &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr));
}

int main(int, char** arguments) {
  const std::string scene = arguments[1];
  if (scene == "holds-cupti") Subscribe();
  pageable = static_cast<char*>(calloc(kBytes, 1));
  CHECK(cudaMalloc(&device, 4 * kBytes));
  CHECK(cudaMallocHost(&pinned, kBytes));
  for (cudaStream_t& stream : streams) CHECK(cudaStreamCreate(&stream));

  if (scene == "known") {
    copies();
    for (int i = 0; i < 30'000; ++i) (i % 3 == 0 ? first_caller : second_caller)();
    refused();
    std::thread(other_thread).join();
    graph(20'000);
    blas();
  } else if (scene == "streams") {
    two_streams();
  } else if (scene == "many") {
    many(150'000);
  } else if (scene == "idle") {
    Spin<kLong><<<1, 32>>>(1000 * kCyclesPerMs);
    beside_device();
    CHECK(cudaDeviceSynchronize());
    without_device();
  } else if (scene == "endless") {
    for (;;) many(1000);
  } else {
    first_caller();
    if (scene == "takes-cupti") Subscribe();
    second_caller();
  }
  puts("done");
}
