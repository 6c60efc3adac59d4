// Source positions and names from a module's file, or from its separate debug file. Offline only: it uses
// libdw, which libflip.so must not link. It reads local files and never asks a debuginfod server.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/elf/elf_image.h"
#include "base/elf/source_position.h"

namespace flip {

class DebugInfo;
struct SledMap;

// Not thread-safe: lookups fill caches. Addresses are link-time addresses.
class SourceLocator {
 public:
  enum class ModuleState {
    kFound,
    kUnreadable,  // Deleted, on another machine, or not ELF.
    kRebuilt,     // Its build id is not the expected one.
  };

  // `build_id` holds raw bytes; if it is empty, any file at `module_path` is accepted. A missing or wrong
  // file is no error: nothing is ever read from a file with another build id, so lookups find nothing.
  // `copy_path` is where a profile may have a copy, for what the module itself no longer tells.
  SourceLocator(const std::string& module_path, std::string_view build_id, const std::string& copy_path = "");
  SourceLocator(const SourceLocator&) = delete;
  SourceLocator& operator=(const SourceLocator&) = delete;
  ~SourceLocator();

  [[nodiscard]] ModuleState module_state() const { return state_; }
  [[nodiscard]] bool has_debug_info() const;
  // The separate debug file if there is one, else the module's own; empty if neither can be used.
  [[nodiscard]] std::string_view debug_path() const;

  // Where the function that starts at `address` is defined.
  [[nodiscard]] std::optional<SourceLocation> Locate(uint64_t address);

  // The innermost inlined function at an instruction first, and last the one whose code it is. Empty if its
  // line is unknown.
  [[nodiscard]] std::vector<SourceFrame> FramesAt(uint64_t address);

  // The file of each function, for a filter; empty where it is unknown.
  [[nodiscard]] std::vector<std::string> FilesOf(const SledMap& map);

  // The linker's name of the function that starts exactly at `address`, never a neighbour's; empty if there
  // is none. It lives as long as the locator.
  [[nodiscard]] std::string_view SymbolAt(uint64_t address);

 private:
  struct ElfFile;

  DebugInfo* debug_info();  // Null if there is none.
  const std::vector<ElfSymbol>& symbols();

  ModuleState state_ = ModuleState::kFound;
  std::unique_ptr<ElfFile> module_;  // The separate debug file, where there is one.
  std::unique_ptr<DebugInfo> debug_info_;
  std::optional<std::vector<ElfSymbol>> symbols_;
};

}  // namespace flip
