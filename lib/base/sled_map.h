// Reads the section `xray_instr_map`. All addresses are link-time addresses.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/elf_image.h"

namespace flip {

inline constexpr std::string_view kSledSection = "xray_instr_map";

enum class SledKind : uint8_t { kEntry, kExit, kTailExit };

struct Sled {
  uint32_t address = 0;
  SledKind kind = SledKind::kEntry;
};

struct SledFunction {
  uint32_t address = 0;
  uint32_t first_sled = 0;  // Index of the function's one entry sled; its exits follow in address order.
  uint32_t sled_count = 0;
};

// Functions are sorted by address and unique, so those that the linker folded appear once. Entries of code
// that the linker dropped, event sleds, and functions without an entry sled are left out.
struct SledMap {
  std::vector<SledFunction> functions;
  std::vector<Sled> sleds;

  [[nodiscard]] std::span<const Sled> SledsOf(const SledFunction& function) const {
    return std::span(sleds).subspan(function.first_sled, function.sled_count);
  }
};

// Empty if the module has no sleds. Throws Error, which names `path`, if its map is malformed.
SledMap ReadSledMap(const ElfImage& image, std::string_view path);

}  // namespace flip
