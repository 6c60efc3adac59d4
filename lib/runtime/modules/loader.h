// Turns what the dynamic loader has mapped into Modules. It allocates, so not for signal handlers.
#pragma once

#include <link.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/modules/module.h"

namespace flip::runtime {

struct LoadedObject {
  std::string name;  // Empty for the executable.
  uintptr_t bias = 0;
  std::span<const Elf64_Phdr> segments;  // In the object's own memory: valid only under the loader's lock.

  [[nodiscard]] bool Is(const Module& module) const {
    return module.bias == bias && module.loader_name == name;
  }
};

std::vector<LoadedObject> ListLoadedObjects();

// Null unless the object has been opened as a module.
const Module* ModuleOf(const LoadedObject& object);

// The path of a file that is installed below the directory of libflip.so, once that is among the modules.
std::string InstalledPath(std::string_view name);

// Whether the module refers to __gmon_start__, by which FLIP hears of it.
bool ImportsStartHook(const ElfImage& image);

// Changes whenever the loader maps an object.
uint64_t LoaderAdditions();

// Registers a new module, or revives the closed one of the same file, and marks it loaded. If the file cannot
// be read, the module has no image and a warning says why. Null if there is no room for it.
Module* OpenModule(const LoadedObject& object, bool is_plugin);

// Keeps the module's names and lets go of its file, which the program may now overwrite or delete.
void CloseModule(Module& module);

}  // namespace flip::runtime
