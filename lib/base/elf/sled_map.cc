#include "base/elf/sled_map.h"

#include <algorithm>
#include <limits>
#include <string>
#include <tuple>

#include "base/bytes.h"
#include "base/error.h"
#include "base/names/demangle.h"
#include "base/text.h"

namespace flip {
namespace {

struct Site {
  uint32_t function;
  Sled sled;
  EntryCheck check;

  // A function's entry sled sorts before its exits.
  [[nodiscard]] auto Key() const { return std::tuple(function, sled.kind != SledKind::kEntry, sled.address); }
};

[[noreturn]] void Refuse(const ElfImage& image, const std::string& fault) {
  throw Error(Printable(image.path()) + ": its sled map " + fault);
}

// Empty for the sleds of XRay's custom and typed events.
std::optional<SledKind> KindOf(const SledMapEntry& entry) {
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
  if (section.bytes.size() % sizeof(SledMapEntry) != 0)
    Refuse(image, "ends in the middle of an entry; rebuild it");
  for (size_t index = 0; index < section.bytes.size() / sizeof(SledMapEntry); ++index) {
    const auto entry = EntryAt<SledMapEntry>(section.bytes, index);
    if (entry.sled_offset == 0 && entry.function_offset == 0) continue;  // Padding, or never relocated.
    if (entry.version != kSledMapVersion) {
      Refuse(image, "has version " + std::to_string(entry.version) +
                        ", and FLIP reads version 2; rebuild it with flip cc and Clang 14 or later");
    }
    const uint64_t base = section.address + index * sizeof entry;
    const uint64_t sled = base + entry.sled_offset;
    const uint64_t function = entry.Function(base);
    const bool addressable = std::max(sled, function) <= std::numeric_limits<uint32_t>::max();
    if (entry.kind == kColdPartEntry && addressable)
      cold_parts.push_back({static_cast<uint32_t>(sled), static_cast<uint32_t>(function)});
    const std::optional<SledKind> kind = KindOf(entry);
    if (!kind || !IsLive(image, function, sled, *kind)) continue;
    if (*kind == SledKind::kEntry && function > sled) continue;
    if (!addressable) {
      Refuse(image, "lists code above 4 GiB, which FLIP cannot address; link it at a lower address");
    }
    // lib/toolchain/gcc writes its entry sleds in front of every label.
    const EntryCheck check = section.name == kGccSledSection ? EntryCheck::kOnlyCallsReachIt : entry.check;
    sites.push_back({static_cast<uint32_t>(function), {static_cast<uint32_t>(sled), *kind}, check});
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
    if (sites.empty()) sites.reserve(section.bytes.size() / sizeof(SledMapEntry));
    ReadSites(image, section, sites, cold_parts);
  }
  if (!std::ranges::is_sorted(sites, {}, &Site::Key)) std::ranges::sort(sites, {}, &Site::Key);
  return sites;
}

// The distance of an AArch64 branch in instructions, or 0 for any other instruction.
int32_t BranchDistance(uint32_t word) {
  const auto field = [&](int first_bit, int bits) {
    return static_cast<int32_t>(word << (32 - first_bit - bits)) >> (32 - bits);
  };
  if ((word & 0xfc000000) == 0x14000000) return field(0, 26);  // b
  if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
    return field(5, 19);                                        // b.cc, cbz
  return (word & 0x7e000000) == 0x36000000 ? field(5, 14) : 0;  // tbz
}

// Its instructions have one length, so no decoder is needed.
bool LoopsToEntryOnAarch64(const ElfImage& image, const SledMap& map, size_t index) {
  constexpr uint32_t kWord = 4;
  constexpr uint32_t kAarch64SledBytes = 32;
  const SledFunction& function = map.functions[index];
  const std::span<const Sled> sleds = map.SledsOf(function);
  const uint64_t end = index + 1 < map.functions.size() ? map.functions[index + 1].address : UINT32_MAX;
  for (uint64_t at = sleds.front().address; at < end && !image.CodeAt(at, kWord).empty(); at += kWord) {
    const int64_t distance = BranchDistance(EntryAt<uint32_t>(image.CodeAt(at, kWord), 0));
    const uint64_t target = at + distance * kWord;
    if (distance == 0 || target < function.address || target > sleds.front().address) continue;
    // After an exit sled, it is a tail call.
    if (!std::ranges::binary_search(sleds.subspan(1), at - kAarch64SledBytes, {}, &Sled::address))
      return true;
  }
  return false;
}

void LeaveOutLoopsOnAarch64(const ElfImage& image, SledMap& map) {
  std::vector<uint32_t> looping;
  for (size_t index = 0; index < map.functions.size(); ++index) {
    if (LoopsToEntryOnAarch64(image, map, index)) looping.push_back(map.functions[index].address);
  }
  map.LeaveOut(looping);
  map.unchecked.clear();
}

}  // namespace

void SledMap::LeaveOut(std::span<const uint32_t> addresses) {
  std::erase_if(functions, [&](const SledFunction& function) {
    return std::ranges::binary_search(addresses, function.address);
  });
  uncountable.insert(uncountable.end(), addresses.begin(), addresses.end());
  std::ranges::sort(uncountable);
}

bool IsIdleSled(std::span<const std::byte> code, SledKind kind) {
  if (kind == SledKind::kExit) return AsText(code).starts_with("\xc3");
  return AsText(code).starts_with("\xeb\x09") ||
         AsText(code).starts_with(AsText(std::as_bytes(std::span(kIdleGccSled))));
}

bool HasSledMap(const ElfImage& image) {
  return !image.BytesOf(kSledSection).empty() || !image.BytesOf(kGccSledSection).empty();
}

SledMap ReadSledMap(const ElfImage& image) {
  SledMap map;
  const std::vector<Site> sites = SortedSites(image, map.cold_parts);
  map.sleds.reserve(sites.size());
  for (const auto& [function, sled, check] : sites) {
    if (!map.uncountable.empty() && map.uncountable.back() == function) continue;
    if (map.functions.empty() || map.functions.back().address != function) {
      if (sled.kind != SledKind::kEntry || check == EntryCheck::kMayBeInLoop) {
        map.uncountable.push_back(function);
        continue;
      }
      if (check != EntryCheck::kOnlyCallsReachIt) map.unchecked.push_back(function);
      map.functions.push_back({.address = function, .first_sled = static_cast<uint32_t>(map.sleds.size())});
    } else if (sled.kind == SledKind::kEntry || map.sleds.back().address == sled.address) {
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
  if (image.machine() == EM_AARCH64) LeaveOutLoopsOnAarch64(image, map);
  return map;
}

std::string DescribeUncountable(const ElfImage& image, const SledMap& map) {
  std::string first = "a function without a symbol";
  for (size_t index = 0; index < image.symbol_count(); ++index) {
    if (image.SymbolAddress(index) != map.uncountable.front()) continue;
    if (const std::optional<ElfSymbol> symbol = image.FunctionSymbol(index)) first = Demangle(symbol->name);
  }
  const size_t more = map.uncountable.size() - 1;
  return Printable(image.path()) + ": " + Printable(first) +
         (more > 0 ? " and " + std::to_string(more) + " more are" : " is") +
         " only sampled, for want of an entry sled that only calls reach (the attribute "
         "patchable_function_entry replaces it, and a computed goto can lead back to it)";
}

}  // namespace flip
