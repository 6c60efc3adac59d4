// Plays a script of a driver's calls and of CUPTI's records; test_cuda.py writes them.
#include <flip/flip.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <set>
#include <sstream>
#include <string>
#include <thread>

#include "cupti_stand_in.h"

#define CALLER extern "C" [[gnu::noinline, clang::disable_tail_calls]] void

namespace {

uint64_t origin_ns = StandInNs();

const char* Kept(const std::string& text) {
  static auto& texts = *new std::set<std::string>;
  return texts.insert(text).first->c_str();
}

void Call(std::istream& words) {
  std::string name, kernel;
  uint32_t correlation = 0;
  int result = 0;
  uintptr_t stream_number = 0, host = 0;
  size_t bytes = 0;
  uint64_t ns = 0;
  words >> name >> correlation >> kernel >> bytes >> stream_number >> host >> result >> ns;
  auto* stream = reinterpret_cast<CUstream>(stream_number);
  auto* function = reinterpret_cast<CUfunction>(const_cast<char*>(Kept(kernel)));
  const auto call = [&](const auto& arguments) {
    StandInCall(name.c_str(), &arguments, Kept(kernel), correlation, static_cast<CUresult>(result), ns);
  };
  const CUlaunchConfig config = {1, 1, 1, 32, 1, 1, 0, stream, nullptr, 0};
  if (name == "cuLaunchKernelEx") return call(cuLaunchKernelEx_params{&config, function, nullptr, nullptr});
  if (name.starts_with("cuLaunchKernel"))
    return call(cuLaunchKernel_params{function, 1, 1, 1, 32, 1, 1, 0, stream, nullptr, nullptr});
  if (name == "cuMemcpyHtoD_v2") return call(cuMemcpyHtoD_v2_params{1, nullptr, bytes});
  if (name == "cuMemcpyDtoHAsync_v2")
    return call(cuMemcpyDtoHAsync_v2_params{reinterpret_cast<void*>(host), 1, bytes, stream});
  if (name == "cuMemcpyDtoD_v2") return call(cuMemcpyDtoD_v2_params{1, 2, bytes});
  if (name == "cuMemsetD8_v2") return call(cuMemsetD8_v2_params{1, 0, bytes});
  call(cuGraphLaunch_params{reinterpret_cast<CUgraphExec>(function), stream});
}

void Finish(std::istream& words, bool is_dropped) {
  std::string kind, name;
  uint32_t correlation = 0, stream = 0;
  uint64_t bytes = 0, begin_ns = 0, end_ns = 0;
  words >> kind >> name >> correlation >> stream >> bytes >> begin_ns >> end_ns;
  StandInRecord record{};
  const auto fill_in = [&](auto& part, CUpti_ActivityKind its_kind) -> auto& {
    part.kind = its_kind;
    part.start = origin_ns + begin_ns;
    part.end = origin_ns + end_ns;
    part.correlationId = correlation;
    part.streamId = stream;
    return part;
  };
  if (kind == "kernel") fill_in(record.kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL).name = Kept(name);
  if (kind == "memset") fill_in(record.fill, CUPTI_ACTIVITY_KIND_MEMSET).bytes = bytes;
  if (kind == "memcpy") {
    fill_in(record.copy, CUPTI_ACTIVITY_KIND_MEMCPY).bytes = bytes;
    record.copy.copyKind = std::stoi(name);
  }
  StandInFinish(record, correlation, is_dropped);
}

void Burn(std::istream& words) {
  uint64_t cpu_ms = 0;
  words >> cpu_ms;
  for (const clock_t end = clock() + cpu_ms * (CLOCKS_PER_SEC / 1000); clock() < end;) {
  }
}

}  // namespace

// Their frames are alike, so only a return address tells them apart.
CALLER first(std::istream& words) { Call(words); }
CALLER second(std::istream& words) { Call(words); }
CALLER other_thread(std::istream& words) { Call(words); }
CALLER beside_device(std::istream& words) { Burn(words); }
CALLER without_device(std::istream& words) { Burn(words); }

int main(int, char** arguments) {
  std::ifstream script(arguments[1]);
  for (std::string line; getline(script, line);) {
    std::istringstream words(line);
    std::string verb;
    words >> verb;
    void (*volatile caller)(std::istream&) = verb == "first" ? first : second;
    CUpti_SubscriberHandle subscriber = nullptr;
    if (verb == "start") cuInit(0);
    if (verb == "first" || verb == "second") caller(words);
    if (verb == "thread") std::thread([&] { other_thread(words); }).join();
    if (verb == "record" || verb == "drop") Finish(words, verb == "drop");
    if (verb == "subscribe")
      printf("%d\n",
             cuptiSubscribe(
                 &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr));
    if (verb == "without_device") without_device(words);
    if (verb == "reset") flip_reset();
    if (verb == "pause") pause();
    if (verb == "beside_device") {
      // The kernel of call 1 runs for just this time.
      const uint64_t begin_ns = StandInNs() - origin_ns;
      beside_device(words);
      std::istringstream record("kernel k 1 7 0 " + std::to_string(begin_ns) + " " +
                                std::to_string(StandInNs() - origin_ns));
      Finish(record, false);
    }
  }
}
