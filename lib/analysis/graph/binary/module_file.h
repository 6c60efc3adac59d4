// The tables of an ELF file that a call graph is made from. All addresses are link-time addresses.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/elf/elf_image.h"
#include "base/mapped_file.h"

namespace flip::analysis {

inline constexpr uint64_t kWord = sizeof(uint64_t);

struct LinkerSymbol {
  std::string_view name;
  uint64_t address = 0;
  uint64_t size = 0;
  uint8_t type = STT_NOTYPE;
  uint8_t binding = STB_LOCAL;
  bool defined = false;

  [[nodiscard]] bool is_function() const { return type == STT_FUNC || type == STT_GNU_IFUNC; }
};

// A word of data that holds an address once the module is loaded.
struct DataPointer {
  uint64_t at = 0;
  uint64_t address = 0;     // Where it points, unless `symbol` says so.
  std::string_view symbol;  // For the loader to look up.
  bool to_code = false;     // It may be, if the symbol has no type.
  bool to_resolver = false;
  bool in_got = false;
};

// The code that one entry of .eh_frame describes.
struct FrameRange {
  uint64_t address = 0;
  uint64_t size = 0;
  bool inside_frame = false;  // The stack is in use at its first instruction, so no call leads there.
};

class ModuleFile {
 public:
  explicit ModuleFile(const std::string& path);  // Throws Error.

  [[nodiscard]] const ElfImage& image() const { return image_; }
  [[nodiscard]] bool is_program() const;
  [[nodiscard]] bool has_fixed_addresses() const { return image_.has_fixed_addresses(); }

  [[nodiscard]] std::vector<LinkerSymbol> Symbols() const;  // Of .symtab or, without it, of .dynsym.
  [[nodiscard]] std::vector<LinkerSymbol> ExportedFunctions() const;
  [[nodiscard]] std::vector<DataPointer> Pointers() const;  // By rising `at`.
  [[nodiscard]] std::vector<FrameRange> FrameRanges() const;

  // From an address to the end of its section; empty unless that holds functions, or the PLT.
  [[nodiscard]] std::span<const std::byte> FunctionCodeFrom(uint64_t address) const;
  [[nodiscard]] std::span<const std::byte> PltCodeFrom(uint64_t address) const;
  [[nodiscard]] std::optional<int64_t> WordAt(uint64_t address) const;

 private:
  enum class Content : uint8_t { kFunctions, kPlt, kData, kGot };
  struct Section {
    uint64_t address;
    std::span<const std::byte> bytes;
    Content content;
  };

  [[nodiscard]] const Section* SectionOf(uint64_t address) const;
  [[nodiscard]] std::span<const std::byte> BytesFrom(uint64_t address, Content content) const;
  [[nodiscard]] std::vector<LinkerSymbol> ReadSymbols(std::string_view table, std::string_view names) const;
  void AddRelocated(std::span<const std::byte> table, std::vector<DataPointer>& pointers) const;
  void AddPacked(std::vector<DataPointer>& pointers) const;
  void AddStored(uint64_t at, std::vector<DataPointer>& pointers) const;

  MappedFile file_;
  ElfImage image_;
  std::vector<Section> sections_;  // By rising address.
};

// The pointer at exactly this address, or null.
const DataPointer* FindPointer(std::span<const DataPointer> pointers, uint64_t at);

}  // namespace flip::analysis
