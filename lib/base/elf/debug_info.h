#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/elf/dwarf_file.h"
#include "base/elf/source_position.h"

namespace flip {

// What one file's DWARF says about addresses. It reads a unit's lines and entries when they are first needed.
class DebugInfo {
 public:
  explicit DebugInfo(const std::string& path);

  // See SourceLocator.
  std::optional<SourceLocation> LocateFunction(uint64_t entry);
  std::vector<SourceFrame> FramesAt(uint64_t address);

 private:
  // Entries that have code, by address.
  class CodeIndex {
   public:
    void Add(Dwarf_Die& die);
    void Sort();
    Dwarf_Die* Find(uint64_t address);

   private:
    struct Range {
      uint64_t start;
      uint64_t end;
      Dwarf_Die die;
    };

    std::vector<Range> ranges_;
  };

  enum class Search : uint8_t { kOuterFunctions, kAllFunctions, kInlinedCalls };
  using Indices = std::unordered_map<const void*, CodeIndex>;  // By the address of the entry they are in.

  static void AddChildren(Dwarf_Die& parent, Search search, int depth, CodeIndex& index);
  static Dwarf_Die* FindIn(Dwarf_Die& parent, Search search, Indices& indices, uint64_t address);
  Dwarf_Die* FunctionAt(Dwarf_Die& unit, uint64_t address);
  Dwarf_Die* InlinedCallAt(Dwarf_Die& scope, uint64_t address);

  SourceLocation LocationIn(Dwarf_Die& die, int file_attribute, int line_attribute);
  std::optional<SourceLocation> LocationOf(Dwarf_Die& unit, Dwarf_Line* row);
  const std::string& FullPath(Dwarf_Die& unit, const char* file);

  DwarfFile dwarf_;
  CodeIndex units_;  // By their own ranges, since Clang writes no .debug_aranges.
  Indices outer_functions_;
  Indices all_functions_;
  Indices inlined_calls_;
  std::unordered_map<const char*, std::string> full_paths_;  // By the address of libdw's string.
};

}  // namespace flip
