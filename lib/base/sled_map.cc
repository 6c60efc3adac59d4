#include "base/sled_map.h"

#include <algorithm>
#include <array>
#include <limits>
#include <string>
#include <tuple>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"

namespace flip {
namespace {

struct MapEntry {
  uint64_t sled_offset;      // From this field, modulo 2^64.
  uint64_t function_offset;  // Likewise.
  uint8_t kind;
  uint8_t always_instrument;
  uint8_t version;
  std::array<uint8_t, 13> padding;
};
static_assert(sizeof(MapEntry) == 32);

struct Site {
  uint32_t function;
  Sled sled;

  // A function's entry sled sorts before its exits.
  [[nodiscard]] auto Key() const { return std::tuple(function, sled.kind != SledKind::kEntry, sled.address); }
};

[[noreturn]] void Refuse(const ElfImage& image, const std::string& fault) {
  throw Error(Printable(image.path()) + ": its sled map " + fault);
}

// Empty for the sleds of XRay's custom and typed events.
std::optional<SledKind> KindOf(const MapEntry& entry) {
  switch (entry.kind) {
    case 0:
    case 3:  // An entry that also logs an argument.
      return SledKind::kEntry;
    case 1:
      return SledKind::kExit;
    case 2:
      return SledKind::kTailExit;
    default:
      return std::nullopt;
  }
}

// A linker that keeps the entries of code that it dropped resolves them to 0 plus an offset, which in a
// position-independent module can fall in the middle of other code. So the bytes have to agree too.
bool IsLive(const ElfImage& image, uint64_t function, uint64_t sled, SledKind kind) {
  if (function == 0) return false;
  if (image.machine() != EM_X86_64) return !image.CodeAt(sled, 4).empty();
  return IsIdleSled(image.CodeAt(sled, kSledBytes), kind);
}

void ReadSites(const ElfImage& image, const ElfSection& section, std::vector<Site>& sites,
               std::vector<ColdPart>& cold_parts) {
  if (section.bytes.size() % sizeof(MapEntry) != 0)
    Refuse(image, "ends in the middle of an entry; rebuild it");
  for (size_t index = 0; index < section.bytes.size() / sizeof(MapEntry); ++index) {
    const auto entry = EntryAt<MapEntry>(section.bytes, index);
    if (entry.sled_offset == 0 && entry.function_offset == 0) continue;  // Padding, or never relocated.
    if (entry.version != kSledMapVersion) {
      Refuse(image, "has version " + std::to_string(entry.version) +
                        ", and FLIP reads version 2; rebuild it with flip cc and Clang 14 or later");
    }
    const uint64_t base = section.address + index * sizeof entry;
    const uint64_t sled = base + entry.sled_offset;
    const uint64_t function = base + offsetof(MapEntry, function_offset) + entry.function_offset;
    const bool addressable = std::max(sled, function) <= std::numeric_limits<uint32_t>::max();
    if (entry.kind == kColdPartEntry && addressable)
      cold_parts.push_back({static_cast<uint32_t>(sled), static_cast<uint32_t>(function)});
    const std::optional<SledKind> kind = KindOf(entry);
    if (!kind || !IsLive(image, function, sled, *kind)) continue;
    if (*kind == SledKind::kEntry && function > sled) continue;
    if (!addressable) {
      Refuse(image, "lists code above 4 GiB, which FLIP cannot address; link it at a lower address");
    }
    sites.push_back({static_cast<uint32_t>(function), {static_cast<uint32_t>(sled), *kind}});
  }
}

std::vector<Site> SortedSites(const ElfImage& image, std::vector<ColdPart>& cold_parts) {
  std::vector<Site> sites;
  size_t map_bytes = 0;
  for (size_t index = 0; index < image.section_count(); ++index) {
    const ElfSection section = image.SectionAt(index);
    if (section.name != kSledSection && section.name != kGccSledSection) continue;
    map_bytes += section.bytes.size();
    if (map_bytes > image.file_size()) Refuse(image, "has sections that overlap; rebuild it");
    if (sites.empty()) sites.reserve(section.bytes.size() / sizeof(MapEntry));
    ReadSites(image, section, sites, cold_parts);
  }
  if (!std::ranges::is_sorted(sites, {}, &Site::Key)) std::ranges::sort(sites, {}, &Site::Key);
  return sites;
}

}  // namespace

bool IsIdleSled(std::span<const std::byte> code, SledKind kind) {
  if (kind == SledKind::kExit) return AsText(code).starts_with("\xc3");
  return AsText(code).starts_with("\xeb\x09") ||
         AsText(code).starts_with(AsText(std::as_bytes(std::span(kIdleGccSled))));
}

bool HasSledMap(const ElfImage& image) {
  return std::ranges::any_of(std::array{kSledSection, kGccSledSection}, [&](std::string_view name) {
    return !image.FindSection(name).value_or(ElfSection{}).bytes.empty();
  });
}

SledMap ReadSledMap(const ElfImage& image) {
  SledMap map;
  const std::vector<Site> sites = SortedSites(image, map.cold_parts);
  map.sleds.reserve(sites.size());
  for (const auto& [function, sled] : sites) {
    const bool known = !map.functions.empty() && map.functions.back().address == function;
    if (sled.kind == SledKind::kEntry) {
      if (known) continue;
      map.functions.push_back({.address = function, .first_sled = static_cast<uint32_t>(map.sleds.size())});
    } else if (!known || map.sleds.back().address == sled.address) {
      continue;
    }
    map.sleds.push_back(sled);
    ++map.functions.back().sled_count;
  }
  const auto is_function = [&](uint32_t address) {
    return std::ranges::binary_search(map.functions, address, {}, &SledFunction::address);
  };
  std::erase_if(map.cold_parts, [&](const ColdPart& part) {
    return !is_function(part.function) || is_function(part.address);
  });
  std::ranges::sort(map.cold_parts, {}, &ColdPart::address);
  return map;
}

}  // namespace flip
