// Hands the CUDA back end to the driver, which opens the library that a variable names when it starts.
// nvcc links the CUDA runtime statically, so no interposer would see its calls.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "runtime/os/warnings.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/gpu/back_ends.h"
#include "runtime/services/gpu/collector.h"
#include "runtime/services/gpu/work.h"

namespace flip::runtime::gpu {
namespace {

constexpr const char* kInjectionVariable = "CUDA_INJECTION64_PATH";
constexpr std::string_view kBackEndFile = "libflip-cupti.so";

constinit bool has_seen_driver = false;
constinit std::atomic<bool> has_given_up = false;
constinit std::atomic<bool> is_cupti_taken = false;
constinit CudaBackEnd back_end{};
constinit thread_local bool is_attaching [[gnu::tls_model("initial-exec")]] = false;

void GiveUp(const char* reason) {
  if (!has_given_up.exchange(true)) Warn({"the GPU's work is not measured: ", reason});
}

void Start(void (*attach)()) {
  if (!StartCollecting()) return;
  const BlockedSignals blocked(
      kAllButTick);  // Its threads inherit this, and so take none of the program's signals.
  const KeptProgramState kept;
  is_attaching = true;
  attach();
  is_attaching = false;
}

constexpr Host kHost = {.start = Start,
                        .add_device = AddDevice,
                        .begin = [](Call& call) { BeginCall(call, FLIP_CALLER_REGISTERS()); },
                        .end = EndCall,
                        .add_spans =
                            [](std::span<const Span> spans, uint64_t now_ns, uint64_t dropped) {
                              IfMemoryLasts([&] { TheCollector().AddSpans(spans, now_ns, dropped); });
                            },
                        .settle = [](bool is_last) { TheCollector().Settle(is_last); },
                        .give_up = GiveUp};

// Unlike setenv() it frees nothing, since another thread may be reading the environment.
void SetVariable(const char* name, const std::string& value) {
  const std::string prefix = std::string(name).append("=");
  auto* entries = new std::vector<char*>{strdup((prefix + value).c_str())};
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with(prefix)) entries->push_back(*entry);
  }
  entries->push_back(nullptr);
  std::atomic_ref(environ).store(entries->data());
}

bool HasDriver() { return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0; }

bool HasKernels(const Module& module) { return module.image && module.image->FindSection(".nv_fatbin"); }

// CUPTI serves one client, and the program's own use of it comes first.
template <size_t kIndex>
struct CuptiRequest {
  static inline constinit void* real = nullptr;

  // None has more arguments.
  static int StandIn(void* first, void* second, void* third, void* fourth) {
    is_cupti_taken = true;
    if (back_end.detach != nullptr) back_end.detach();
    return reinterpret_cast<decltype(&StandIn)>(real)(first, second, third, fourth);
  }

  static void Watch(const Module& cupti, const char* function, uint64_t done) {
    real = Redirect(cupti, function, reinterpret_cast<void*>(StandIn), done);
  }
};

}  // namespace

bool IsAttachingCuda() { return is_attaching; }

bool LoadCudaBackEnd(bool /*process_has_sleds*/) {
  const auto is_driver = [](const Module* module) { return IsLibrary(*module, "libcuda.so"); };
  if (has_seen_driver || std::ranges::none_of(Modules(), is_driver)) return false;
  has_seen_driver = true;
  if (!IsWanted()) return false;

  const char* other = getenv(kInjectionVariable);
  if (other != nullptr && *other != 0 && !std::string_view(other).ends_with(kBackEndFile)) {
    GiveUp(FixedText<400>("another profiler is in ", kInjectionVariable, "; run without it").c_str());
    return false;
  }
  const std::string path = InstalledPath("flip/" + std::string(kBackEndFile));
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = handle != nullptr ? dlsym(handle, "flip_cuda_back_end") : nullptr;
  if (entry == nullptr) {
    GiveUp(
        FixedText<500>("FLIP has no back end for CUDA (", dlerror(), "); build it where CUPTI's headers are")
            .c_str());
    return false;
  }
  back_end = reinterpret_cast<decltype(&flip_cuda_back_end)>(entry)(kHost);
  if (is_cupti_taken) back_end.detach();
  SetVariable(kInjectionVariable, path);
  return true;
}

void WatchForCudaUsers(uint64_t done) {
  const auto is_new_user = [&](const Module* module) {
    return module->load_generation > done && HasKernels(*module);
  };
  if (!has_seen_driver && !has_given_up && std::ranges::any_of(Modules(), is_new_user) && !HasDriver() &&
      IsWanted())
    GiveUp("this machine has no NVIDIA driver");

  for (const Module* module : Modules()) {
    if (!IsLibrary(*module, "libcupti.so")) continue;
    CuptiRequest<0>::Watch(*module, "cuptiSubscribe", done);
    CuptiRequest<1>::Watch(*module, "cuptiSubscribe_v2", done);
    CuptiRequest<2>::Watch(*module, "cuptiActivityRegisterCallbacks", done);
    return;
  }
}

}  // namespace flip::runtime::gpu
