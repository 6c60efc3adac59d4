#include "runtime/life/loading/bindings.h"

#include <gnu/lib-names.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "runtime/modules/linked_object.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

bool Holds(const LoadedObject& object, const void* address) {
  return std::ranges::any_of(object.segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD &&
           reinterpret_cast<uintptr_t>(address) - object.bias - segment.p_vaddr < segment.p_memsz;
  });
}

const LoadedObject& OwnObject(std::span<const LoadedObject> objects) {
  return *std::ranges::find_if(objects, [](const LoadedObject& object) { return Holds(object, _DYNAMIC); });
}

const LoadedObject* Libc(std::span<const LoadedObject> objects) {
  const auto found = std::ranges::find_if(
      objects, [](const LoadedObject& object) { return object.name.ends_with("/" LIBC_SO); });
  return found != objects.end() ? &*found : nullptr;
}

// Whether FLIP's calls of this function may bypass a library that replaces it. Not those listed: they act on
// state that FLIP shares with the program, such as the environment, or have already allocated memory.
bool IsPrivateBusiness(const char* name) {
  constexpr std::array<std::string_view, 13> kShared = {"getenv",         "setenv",
                                                        "dlopen",         "dlsym",
                                                        "dlvsym",         "dlerror",
                                                        "__cxa_atexit",   "__cxa_at_quick_exit",
                                                        "__cxa_finalize", "__register_atfork",
                                                        "__libc_malloc",  "__libc_realloc",
                                                        "__libc_free"};
  return std::ranges::find(kShared, name) == kShared.end();
}

constinit const LinkedObject* own_symbols = nullptr;  // During BindToInterposers().

bool IsExportedByFlip(const char* name) { return own_symbols->Find(name) != nullptr; }

}  // namespace

void BindOwnCallsToLibc(std::span<const LoadedObject> objects) {
  const LoadedObject* libc = Libc(objects);
  if (libc == nullptr) return;
  const LinkedObject own(OwnObject(objects));
  for (const LinkedObject::Import& import : own.Imports(IsPrivateBusiness)) {
    // The slots that are never lazy hold data, which the executable may have copied.
    if (!import.is_lazy || Holds(*libc, *import.slot)) continue;
    if (void* function = LinkedObject(*libc).Find(import.name)) own.Rebind(import, function);
  }
}

void HideGprofHook(const LoadedObject& executable) {
  if (!LinkedObject(executable).Hide("__gmon_start__"))
    WarnLater({"the program is linked with -pg, so its plug-ins are not profiled; link it without"});
}

void BindToInterposers(const LoadedObject& plugin, std::span<const LoadedObject> objects) {
  const LoadedObject* libc = Libc(objects);
  if (libc == nullptr) return;
  const LinkedObject own(OwnObject(objects));
  const LinkedObject linked(plugin);
  own_symbols = &own;
  const std::vector<LinkedObject::Import> imports = linked.Imports(IsExportedByFlip);
  own_symbols = nullptr;
  for (const LinkedObject::Import& import : imports) {
    if (LinkedObject(*libc).Find(import.name) == nullptr) continue;
    // A slot that still waits for the loader would get FLIP's without RTLD_DEEPBIND too, unless a third party
    // replaces the function.
    const auto defines = [&](const LoadedObject& object) {
      return LinkedObject(object).Find(import.name) != nullptr;
    };
    const bool waits = import.is_lazy && Holds(plugin, *import.slot);
    if (waits ? std::ranges::count_if(objects, defines) == 2 : Holds(*libc, *import.slot))
      linked.Rebind(import, own.Find(import.name));
  }
}

}  // namespace flip::runtime
