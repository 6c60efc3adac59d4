#include "runtime/services/gpu/cupti/libraries.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <string_view>
#include <vector>

namespace flip::runtime::gpu {
namespace {

constexpr int kCudaMajor = CUDA_VERSION / 1000;

// The path of a loaded library, or nothing.
std::string FindLoaded(std::string_view file_prefix) {
  struct Search {
    std::string_view prefix;
    std::string path;
  } search{file_prefix, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* context) {
        auto& [prefix, found] = *static_cast<Search*>(context);
        const std::string_view path = info->dlpi_name;
        if (path.substr(path.rfind('/') + 1).starts_with(prefix)) found = path;
        return found.empty() ? 0 : 1;
      },
      &search);
  return search.path;
}

// Two copies of CUPTI cannot work in one process, so the program's own comes first.
void* OpenCupti(const std::string& file) {
  if (const std::string own = FindLoaded("libcupti.so"); !own.empty()) return dlopen(own.c_str(), RTLD_LAZY);
  std::vector<std::string> folders = {""};
  if (const std::string runtime = FindLoaded("libcudart.so"); !runtime.empty())
    folders.push_back(runtime.substr(0, runtime.rfind('/') + 1));
  for (const char* root :
       std::initializer_list<const char*>{getenv("CUDA_HOME"), FLIP_CUPTI_ROOT, "/usr/local/cuda"}) {
    for (const char* folder : {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"}) {
      if (root != nullptr) folders.push_back(std::string(root) + folder);
    }
  }
  void* handle = nullptr;
  for (const std::string& folder : folders) {
    if (handle == nullptr) handle = dlopen((folder + file).c_str(), RTLD_LAZY);
  }
  return handle;
}

// Up to CUDA 12 its versions were numbered from 1, and since then like CUDA's own.
int CudaMajorOf(uint32_t cupti_version) {
  constexpr uint32_t kFirstOfCuda12 = 18;
  if (cupti_version >= 10'000) return static_cast<int>(cupti_version / 10'000);
  return cupti_version >= kFirstOfCuda12 ? 12 : 11;
}

std::string FindFunctions(void* cupti, void* driver) {
  const char* missing = nullptr;
  const auto find = [&](void* library, const char* name) {
    void* function = dlsym(library, name);
    if (function == nullptr) missing = name;
    return function;
  };
#define FLIP_FIND_IN_CUPTI(name) cuda.name = reinterpret_cast<decltype(cuda.name)>(find(cupti, #name));
#define FLIP_FIND_IN_DRIVER(name) cuda.name = reinterpret_cast<decltype(cuda.name)>(find(driver, #name));
  FLIP_CUPTI_FUNCTIONS(FLIP_FIND_IN_CUPTI)
  FLIP_DRIVER_FUNCTIONS(FLIP_FIND_IN_DRIVER)
  return missing != nullptr ? std::string("CUPTI or the driver is too old to have ") + missing : "";
}

std::string OpenAndCheck() {
  const std::string major = std::to_string(kCudaMajor);
  void* cupti = OpenCupti("libcupti.so." + major);
  if (cupti == nullptr) return "libcupti.so." + major + " is not found; add its folder to LD_LIBRARY_PATH";
  void* driver = dlopen(FindLoaded("libcuda.so").c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (std::string fault = FindFunctions(cupti, driver); !fault.empty()) return fault;
  uint32_t version = 0;
  cuda.cuptiGetVersion(&version);
  if (CudaMajorOf(version) == kCudaMajor) return "";
  return "this CUPTI belongs to CUDA " + std::to_string(CudaMajorOf(version)) +
         ", and FLIP was built for CUDA " + major + "; build FLIP with the program's CUDA";
}

}  // namespace

std::string OpenLibraries() {
  std::string fault = OpenAndCheck();
  dlerror();  // The program must not find FLIP's failures there.
  return fault;
}

std::string Describe(CUptiResult result) {
  const char* text = nullptr;
  cuda.cuptiGetResultString(result, &text);
  return text != nullptr ? text : "error " + std::to_string(result);
}

}  // namespace flip::runtime::gpu
