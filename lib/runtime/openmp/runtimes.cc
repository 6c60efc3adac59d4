#include "runtime/openmp/runtimes.h"

#include <gnu/lib-names.h>

#include <cerrno>

#include "runtime/life/real_functions.h"
#include "runtime/record/annotations.h"

namespace flip::runtime {
namespace {

// The program must not find FLIP's failure in dlerror().
void* Found(void* result) {
  if (result == nullptr) dlerror();
  return result;
}

bool IsSystemLibrary(const Module& module) {
  return module.is_loader || (module.image && !module.file) || module.loader_name.ends_with("/" LIBC_SO);
}

}  // namespace

void NoteOpenMpRuntime(const void* code) {
  const Module* runtime = ModuleAt(reinterpret_cast<uintptr_t>(code));
  for (Module* module : Modules()) {
    // One that is linked into the program cannot be told from it.
    if (module == runtime && module->index != 0 && module->sleds.functions.empty()) {
      module->openmp_part = OpenMpPart::kRuntime;
    } else if (!module->is_plugin && IsSystemLibrary(*module)) {
      module->openmp_part = OpenMpPart::kSystem;
    }
  }
  uses_openmp = true;
}

void* FindInLibrary(const char* library, const char* symbol) {
  const int saved_errno = errno;
  void* definition = nullptr;
  if (void* handle = library != nullptr ? Found(dlopen(library, RTLD_LAZY | RTLD_NOLOAD)) : nullptr) {
    definition = Found(dlsym(handle, symbol));
    Real().dlclose(handle);
  }
  errno = saved_errno;
  const bool is_own = definition != nullptr &&
                      LibraryAt(definition) == LibraryAt(reinterpret_cast<const void*>(&FindInLibrary));
  return is_own ? nullptr : definition;
}

void* FindNext(const char* symbol) { return Found(dlsym(RTLD_NEXT, symbol)); }

const char* LibraryAt(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fname : nullptr;
}

}  // namespace flip::runtime
