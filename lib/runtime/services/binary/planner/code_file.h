// The sections of a module's file, and what they say about its code. Addresses are link-time addresses.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/elf/elf_image.h"
#include "base/mapped_file.h"

namespace flip::binary {

struct Section : ElfSection {
  Elf64_Shdr header{};

  [[nodiscard]] uint64_t end() const { return address + bytes.size(); }
  [[nodiscard]] bool is_code() const { return (header.sh_flags & SHF_EXECINSTR) != 0; }
  [[nodiscard]] bool is_writable() const { return (header.sh_flags & SHF_WRITE) != 0; }
  // _init is running while its module is patched.
  [[nodiscard]] bool has_functions() const {
    return is_code() && !name.starts_with(".plt") && name != ".iplt" && name != ".init" && name != ".fini";
  }
};

class CodeFile {
 public:
  // Both throw Error, which says why no part of the module can be patched.
  explicit CodeFile(const std::string& path);
  void RequireMovableCode() const;

  [[nodiscard]] const ElfImage& image() const { return image_; }
  [[nodiscard]] bool has_fixed_addresses() const { return image_.has_fixed_addresses(); }
  [[nodiscard]] uint64_t entry_point() const { return image_.header().e_entry; }

  // Those that are loaded, by rising address.
  [[nodiscard]] std::span<const Section> sections() const { return loaded_; }
  [[nodiscard]] const Section* SectionOf(uint64_t address) const;
  [[nodiscard]] std::span<const std::byte> BytesFrom(uint64_t address) const;  // To its section's end.

  // Visits the defined symbols of both tables.
  void ForEachSymbol(const std::function<void(const Elf64_Sym&, std::string_view name)>& visit) const;
  // Visits every address from `begin` to `end` that the module's data may hold once it is loaded.
  void ForEachPointer(uint64_t begin, uint64_t end, const std::function<void(uint64_t)>& visit) const;

  // Visits the PLT's pointers to functions that the module defines itself.
  void ForEachOwnSlot(const std::function<void(uint64_t slot, uint64_t function)>& visit) const;

 private:
  void RefuseUnreadableModule() const;
  [[nodiscard]] std::span<const std::byte> LinkedBytes(const Section& section) const;

  MappedFile file_;
  ElfImage image_;
  std::vector<Section> all_;  // By index.
  std::vector<Section> loaded_;
};

}  // namespace flip::binary
