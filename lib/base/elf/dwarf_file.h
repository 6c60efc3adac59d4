#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <string>
#include <vector>

namespace flip {

// A file's debug information, however it is compressed.
class DwarfFile {
 public:
  explicit DwarfFile(const std::string& path);
  DwarfFile(const DwarfFile&) = delete;
  DwarfFile& operator=(const DwarfFile&) = delete;
  ~DwarfFile();

  [[nodiscard]] Dwarf* get() const { return dwarf_; }  // Null if there is none that can be read.

 private:
  void ExpandIfZstd(Elf_Scn* section);

  int descriptor_;
  Elf* elf_ = nullptr;
  std::vector<std::unique_ptr<void, void (*)(void*)>> expanded_;
  Dwarf* dwarf_ = nullptr;
};

}  // namespace flip
