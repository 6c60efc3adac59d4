#pragma once

#include <array>
#include <span>
#include <string_view>

#include "runtime/modules/loader.h"

namespace flip::runtime {

// The symbols of a loaded object, as the loader sees them. dlsym() would not do: it misses the libraries of
// plug-ins, and for a function whose address an executable takes, it answers with that executable's own PLT
// entry. Use it only under the loader's lock.
class LinkedObject {
 public:
  // Where the loader keeps the address of something that another object defines.
  struct Import {
    const char* name;
    void** slot;
    bool is_lazy;  // It may not hold that address yet.
  };

  explicit LinkedObject(const LoadedObject& object);

  [[nodiscard]] const LoadedObject& loaded() const { return *object_; }

  // Null unless this object defines it.
  [[nodiscard]] void* Find(std::string_view name) const;

  // Those for which `is_wanted` accepts the name.
  [[nodiscard]] std::vector<Import> Imports(bool (*is_wanted)(const char* name)) const;

  // Returns false if the slot cannot be written.
  bool Rebind(const Import& import, void* address) const;

  // Makes the loader pass over this object's definition, if it has one. Returns false on failure.
  [[nodiscard]] bool Hide(std::string_view name) const;

 private:
  [[nodiscard]] bool Defines(uint32_t symbol, std::string_view name) const;
  [[nodiscard]] const Elf64_Sym* FindSymbol(std::string_view name) const;

  const LoadedObject* object_;
  const Elf64_Sym* symbols_ = nullptr;
  const char* names_ = nullptr;
  const uint32_t* gnu_hash_ = nullptr;
  const uint32_t* elf_hash_ = nullptr;
  std::array<std::span<const Elf64_Rela>, 2> relocations_;
};

}  // namespace flip::runtime
