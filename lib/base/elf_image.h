// A bounds-checked view of a 64-bit little-endian ELF file.
//
// The runtime cannot use libelf: it names functions on a thread that has no heap, and a library that it
// loaded would replace the program's own copy. After construction nothing here allocates, throws, or touches
// thread-local storage.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace flip {

struct ElfSection {
  uint64_t address = 0;
  std::span<const std::byte> bytes;
};

struct ElfSymbol {
  std::string_view name;
  uint64_t address = 0;
  uint64_t size = 0;
  bool global = false;
};

class ElfImage {
 public:
  // Throws Error, which names `path`. `bytes` must outlive the image.
  ElfImage(std::span<const std::byte> bytes, std::string_view path);

  [[nodiscard]] std::optional<ElfSection> FindSection(std::string_view name) const;
  [[nodiscard]] std::span<const std::byte> BuildId() const;  // Empty if there is none.

  // The file's bytes at a link-time address, if all of them lie in an executable segment; otherwise empty.
  [[nodiscard]] std::span<const std::byte> CodeAt(uint64_t address, size_t size) const;

  // The entries of .symtab or, in a stripped file, of .dynsym. FunctionSymbol() is empty for an entry that is
  // not a defined, named function.
  [[nodiscard]] size_t symbol_count() const;
  [[nodiscard]] std::optional<ElfSymbol> FunctionSymbol(size_t index) const;
};

}  // namespace flip
