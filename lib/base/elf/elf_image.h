// A bounds-checked view of a 64-bit little-endian ELF file.
//
// The runtime cannot use libelf: it names functions on a thread that has no heap, and a library that it
// loaded would replace the program's own copy. After construction nothing here allocates, throws, or touches
// thread-local storage.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace flip {

struct ElfSection {
  uint64_t address = 0;
  std::span<const std::byte> bytes;  // Empty if the section takes no room in the file.
  std::string_view name;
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
  // Empty if there is no such section.
  [[nodiscard]] std::span<const std::byte> BytesOf(std::string_view section) const;
  [[nodiscard]] std::span<const std::byte> BuildId() const;  // Empty if there is none.

  // The file's bytes at a link-time address, if all of them lie in an executable segment; otherwise empty.
  [[nodiscard]] std::span<const std::byte> CodeAt(uint64_t address, size_t size) const;

  // The entries of .symtab or, in a stripped file, of .dynsym. FunctionSymbol() is empty for an entry that is
  // not a defined, named function.
  [[nodiscard]] size_t symbol_count() const;
  [[nodiscard]] std::optional<ElfSymbol> FunctionSymbol(size_t index) const;
  // Much cheaper, since it leaves the table of names alone.
  [[nodiscard]] uint64_t SymbolAddress(size_t index) const;

  // The link-time address of a function or variable. It reads through all symbols.
  [[nodiscard]] std::optional<uint64_t> FindSymbol(std::string_view name) const;

  // Names can repeat, which FindSection() hides.
  [[nodiscard]] size_t section_count() const { return section_headers_.size() / sizeof(Elf64_Shdr); }
  [[nodiscard]] ElfSection SectionAt(size_t index) const;

  [[nodiscard]] std::string_view path() const { return path_; }
  [[nodiscard]] size_t file_size() const { return bytes_.size(); }
  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] bool has_fixed_addresses() const { return header_.e_type == ET_EXEC; }
  [[nodiscard]] uint16_t machine() const { return header_.e_machine; }
  [[nodiscard]] bool stripped() const { return stripped_; }  // Whether .symtab is missing.

  // The dynamic loader that the file asks for; empty for a static program and for most libraries.
  [[nodiscard]] std::string_view Interpreter() const;
  [[nodiscard]] bool IsSharedLibrary() const;

  static bool HasMagic(std::span<const std::byte> bytes);

 private:
  void ReadHeaderTables();
  void FindSymbolTable();
  [[nodiscard]] std::span<const std::byte> Table(uint64_t offset, uint64_t count, size_t entry_size) const;
  [[nodiscard]] std::span<const std::byte> SectionBytes(size_t index) const;
  [[nodiscard]] std::span<const std::byte> SegmentBytes(const Elf64_Phdr& segment) const;
  [[nodiscard]] std::span<const std::byte> FindSegment(uint32_t type) const;
  [[noreturn]] void Refuse(std::string_view fault) const;

  std::span<const std::byte> bytes_;
  std::string path_;
  Elf64_Ehdr header_{};
  std::span<const std::byte> segment_headers_;
  std::span<const std::byte> section_headers_;
  std::span<const std::byte> section_names_;
  std::span<const std::byte> symbols_;
  std::span<const std::byte> symbol_names_;
  bool stripped_ = true;
};

}  // namespace flip
