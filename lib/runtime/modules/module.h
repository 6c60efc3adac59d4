#pragma once

#include <sys/stat.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/elf/elf_image.h"
#include "base/elf/sled_map.h"
#include "base/mapped_file.h"

namespace flip {
struct Bypass;
struct PatchPlan;
}  // namespace flip

namespace flip::runtime {

// Numbers the functions with sleds, over all modules.
using FunctionId = uint32_t;
inline constexpr FunctionId kNoFunction = ~FunctionId{0};

struct AddressRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  [[nodiscard]] bool Contains(uintptr_t address) const { return address - begin < end - begin; }
  bool operator==(const AddressRange&) const = default;
};

// Tells one content of a file from another.
struct FileVersion {
  dev_t device = 0;
  ino_t inode = 0;
  off_t size = 0;
  int64_t modified_ns = 0;

  static FileVersion Of(const struct stat& status) {
    return {status.st_dev, status.st_ino, status.st_size,
            status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
  }

  bool operator==(const FileVersion&) const = default;
};

struct SavedSymbol {
  std::string name;
  uint64_t address = 0;
  uint64_t size = 0;
  bool global = false;
};

enum class OpenMpPart : uint8_t {
  kProgram,
  kRuntime,
  kSystem,  // What the runtime calls as it waits: libc, the loader and the vDSO.
};

// The executable or a shared library. It is never destroyed: it outlives dlclose, and a plug-in that is
// opened again gets the same one. Readers take no lock, and read FLIP's own mapping of the file, never the
// program's.
struct Module {
  uint32_t index = 0;
  std::string path;
  std::string build_id;
  FileVersion version;
  bool is_flip = false;
  bool is_loader = false;
  bool is_system = false;  // The loader, libc or the vDSO.
  bool is_plugin = false;  // Opened after start-up, so it may be closed.
  std::atomic<OpenMpPart> openmp_part = OpenMpPart::kProgram;

  std::unique_ptr<MappedFile> file;  // Null for the vDSO. Reads as zeros while the module is closed.
  std::optional<ElfImage> image;
  ElfSection unwind_index;                 // .eh_frame_hdr
  ElfSection unwind_entries;               // .eh_frame
  std::vector<ElfSection> file_code;       // The executable segments.
  std::array<AddressRange, 3> jump_slots;  // The PLT sections, by link-time address.
  // Stands in for the file once the module has been closed.
  std::atomic<const std::vector<SavedSymbol>*> saved_symbols = nullptr;

  SledMap sleds;
  std::span<const Bypass> bypasses;  // To be written before any sled is.
  // Set if the module was built without sleds. They then lie in `moved_code`, and have offsets for addresses.
  const PatchPlan* plan = nullptr;
  FunctionId first_function = kNoFunction;
  std::atomic<bool> patched = false;  // An engine has taken on its sleds, so its counts are known.

  // These hold while `loaded`.
  std::atomic<bool> loaded = false;
  std::string loader_name;
  uintptr_t bias = 0;  // Run-time address minus link-time address.
  AddressRange extent;
  std::vector<AddressRange> code_segments;
  AddressRange sealed_data;               // The pages that the loader made read-only after relocation.
  AddressRange stubs;                     // Code that the engine has generated for it.
  std::atomic<uintptr_t> moved_code = 0;  // Where the stubs of its plan are.
  uint64_t load_generation = 0;
};

}  // namespace flip::runtime
