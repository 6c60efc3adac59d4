// Makes FLIP the tool of NVTX and Kokkos, by answering their calls of getenv().
//
// Setting the variables would not do. Kokkos has changed the name of its own, and warns of the old one; a
// program may set either after FLIP has started; and every child would inherit them.

#include <unistd.h>

#include <filesystem>
#include <string>

#include "runtime/life/loading/module_events.h"
#include "runtime/modules/loader.h"
#include "runtime/os/real_functions.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/ranges/copies.h"
#include "runtime/services/ranges/interfaces.h"

namespace flip::runtime {
namespace {

// libc's, or that of a library that replaces it. Looking it up may allocate, and allocators call getenv().
constinit std::atomic<char* (*)(const char*)> next_getenv = nullptr;

char* ValueOf(const char* name) {
  if (auto* next = next_getenv.load(std::memory_order_relaxed)) return next(name);
  // No libc here: a sanitizer may not be ready for that.
  for (char** entry = environ; entry != nullptr && *entry != nullptr && *name != 0; ++entry) {
    size_t same = 0;
    while (name[same] != 0 && name[same] == (*entry)[same]) ++same;
    if (name[same] == 0 && (*entry)[same] == '=') return *entry + same + 1;
  }
  return nullptr;
}

char* PathOfLibrary(const char* name) { return (new std::string(InstalledPath(name)))->data(); }

[[gnu::noinline]] char* Answer(std::string_view variable, char* value, uintptr_t caller) {
  const bool is_nvtx = variable == "NVTX_INJECTION64_PATH";
  if (!is_nvtx && variable != "KOKKOS_TOOLS_LIBS" && variable != "KOKKOS_PROFILE_LIBRARY") return value;
  const Module* module = ModuleAt(caller);
  if (module == nullptr || !module->image || HasSteppedAside()) return value;
  // An empty value keeps FLIP out. Each Kokkos obeys the new name in that, although old ones do not know it.
  const char* choice = ValueOf(is_nvtx ? "NVTX_INJECTION64_PATH" : "KOKKOS_TOOLS_LIBS");
  if (choice != nullptr && *choice == 0) return value;

  const KeptProgramState kept;
  const UncountedScope uncounted(current_thread);
  WarnOnFailure([&] {
    static char* const nvtx_library = PathOfLibrary("flip/libflip-nvtx.so");
    static char* const kokkos_library = PathOfLibrary("flip/libflip-kokkos.so");
    char* library = is_nvtx ? nvtx_library : kokkos_library;
    // The user may name it too, and it must not then be its own next tool.
    if (value != nullptr &&
        std::filesystem::path(value).filename() == std::filesystem::path(library).filename())
      return;
    const Asker asker(*module, caller);
    if (access(library, R_OK) != 0) {
      Warn({"cannot read ", library, ", so the program's annotations are not shown; install it again"});
    } else if (is_nvtx ? OfferToNvtx(asker, value) : OfferToKokkos(asker, variable, value, library)) {
      value = library;
    }
  });
  return value;
}

void FindNextGetenv() {
  if (next_getenv == nullptr) next_getenv = static_cast<char* (*)(const char*)>(NextDefinition("getenv"));
}

}  // namespace

FLIP_EXPORT char* getenv(const char* name) noexcept {
  char* value = ValueOf(name);
  if ((*name != 'N' && *name != 'K') || next_getenv.load(std::memory_order_relaxed) == nullptr) return value;
  return Answer(name, value, reinterpret_cast<uintptr_t>(__builtin_return_address(0)));
}

// Called by entry_points.c.
FLIP_EXPORT void* flip_find_entry_point_v1(const char* name) {
  return std::string_view(name).starts_with("kokkosp_") ? KokkosEntryPoint(name) : NvtxEntryPoint();
}

constinit Service ranges_service = {.slot_bytes = sizeof(Copies),
                                    .after_patching = FindNextGetenv,
                                    .in_child = ResetNvtxInChild,
                                    .add_records = AddCopyTable};

}  // namespace flip::runtime
