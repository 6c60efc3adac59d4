// Reads the sled maps that LLVM and lib/toolchain/gcc write. All addresses are link-time addresses.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/elf/elf_image.h"

namespace flip {

inline constexpr std::string_view kSledSection = "xray_instr_map";
// Entries of the same form, kept from compiler-rt: its trampolines change registers that GCC's code relies
// on.
inline constexpr std::string_view kGccSledSection = "flip_sled_map";
inline constexpr uint8_t kSledMapVersion = 2;
inline constexpr uint8_t kColdPartEntry = 128;  // A kind of entry that XRay lacks.

inline constexpr size_t kSledBytes = 11;  // On x86-64.

// Where LLVM jumps over an idle entry or tail exit, GCC's code has one no-op, which costs less.
inline constexpr std::array<uint8_t, kSledBytes> kIdleGccSled = {0x66, 0x66, 0x66, 0x0f, 0x1f, 0x84,
                                                                 0,    0,    0,    0,    0};

enum class SledKind : uint8_t { kEntry, kExit, kTailExit };  // Numbered as in the map.

// LLVM puts the entry sled into a function's first block that is not empty, which can be the head of a loop.
// `flip cc` looks for that after a link, and notes the outcome in a spare byte of the map.
enum class EntryCheck : uint8_t { kPending, kOnlyCallsReachIt, kMayBeInLoop };

struct SledMapEntry {
  uint64_t sled_offset;      // From this field, modulo 2^64.
  uint64_t function_offset;  // Likewise.
  uint8_t kind;
  uint8_t always_instrument;
  uint8_t version;
  EntryCheck check;
  std::array<uint8_t, 12> padding;

  [[nodiscard]] uint64_t Function(uint64_t own_address) const {
    return own_address + offsetof(SledMapEntry, function_offset) + function_offset;
  }
};
static_assert(sizeof(SledMapEntry) == 32);

// Whether x86-64 code starts with a sled as the compiler left it.
bool IsIdleSled(std::span<const std::byte> code, SledKind kind);

struct Sled {
  uint32_t address = 0;
  SledKind kind = SledKind::kEntry;
};

struct SledFunction {
  uint32_t address = 0;
  uint32_t first_sled = 0;  // Index of the function's one entry sled; its exits follow in address order.
  uint32_t sled_count = 0;
};

// The rarely run code that GCC has moved out of a function. It has a symbol and an unwind entry of its own.
struct ColdPart {
  uint32_t address = 0;
  uint32_t function = 0;  // Its address.
};

// Functions are sorted by address and unique, so those that the linker folded appear once. Entries of code
// that the linker dropped, and event sleds, are left out.
struct SledMap {
  std::vector<SledFunction> functions;
  std::vector<Sled> sleds;
  std::vector<ColdPart> cold_parts;  // Sorted by address, as are the next two.
  // Those of `functions` that must not be patched before runtime/services/binary/planner/entry_loops.h has
  // seen them.
  std::vector<uint32_t> unchecked = {};
  // Not among `functions`: they have no entry sled, or one that a loop may reach.
  std::vector<uint32_t> uncountable = {};

  // Makes functions uncountable. `addresses` are sorted.
  void LeaveOut(std::span<const uint32_t> addresses);

  // The address of the function whose cold part starts at `start`; otherwise `start` itself.
  [[nodiscard]] uint64_t OwnerOf(uint64_t start) const {
    const auto part = std::ranges::lower_bound(cold_parts, start, {}, &ColdPart::address);
    return part != cold_parts.end() && part->address == start ? part->function : start;
  }

  [[nodiscard]] std::span<const Sled> SledsOf(const SledFunction& function) const {
    return std::span(sleds).subspan(function.first_sled, function.sled_count);
  }
};

bool HasSledMap(const ElfImage& image);

// Empty if the module has no sleds. Throws Error if its map is malformed.
SledMap ReadSledMap(const ElfImage& image);

// A message that names the first of the map's uncountable functions, of which there must be some.
std::string DescribeUncountable(const ElfImage& image, const SledMap& map);

}  // namespace flip
