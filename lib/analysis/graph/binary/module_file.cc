#include "analysis/graph/binary/module_file.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/lists.h"
#include "base/text.h"

namespace flip::analysis {
namespace {

bool IsDataSection(std::string_view name) {
  return StartsWithAny(name, {".data", ".rodata"}) || IsOneOf(name, {".ldata", ".lrodata", ".tdata"});
}

// Whether the first rule of an FDE moves the frame before any instruction has run.
bool StartsInsideFrame(std::span<const std::byte> entry) {
  constexpr size_t kAugmentation = 12;  // After the CIE's offset, the start and the length.
  constexpr uint8_t kDefineFrame = 0x0c;
  constexpr uint8_t kDefineOffset = 0x0e;
  const auto rule = EntryAt<uint8_t>(entry, kAugmentation + 1 + EntryAt<uint8_t>(entry, kAugmentation));
  return rule == kDefineFrame || rule == kDefineOffset;
}

}  // namespace

ModuleFile::ModuleFile(const std::string& path) : file_(path), image_(file_.bytes(), path) {
  for (size_t index = 0; index < image_.section_count(); ++index) {
    const auto [address, bytes, name] = image_.SectionAt(index);
    if (address == 0 || bytes.empty()) continue;
    if (name.starts_with(".plt") || name == ".iplt") {
      sections_.push_back({address, bytes, Content::kPlt});
    } else if (name.starts_with(".got")) {
      sections_.push_back({address, bytes, Content::kGot});
    } else if (IsDataSection(name)) {
      sections_.push_back({address, bytes, Content::kData});
    } else if (!image_.CodeAt(address, bytes.size()).empty()) {
      sections_.push_back({address, bytes, Content::kFunctions});
    }
  }
  std::ranges::sort(sections_, {}, &Section::address);
}

// The C library names a loader too, so that is no sign.
bool ModuleFile::is_program() const {
  for (const Elf64_Dyn entry : Entries<Elf64_Dyn>(image_.BytesOf(".dynamic"))) {
    if (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE) != 0) return true;
  }
  return has_fixed_addresses();
}

const ModuleFile::Section* ModuleFile::SectionOf(uint64_t address) const {
  const auto after = std::ranges::upper_bound(sections_, address, {}, &Section::address);
  if (after == sections_.begin()) return nullptr;
  const Section& section = *std::prev(after);
  return address - section.address < section.bytes.size() ? &section : nullptr;
}

std::span<const std::byte> ModuleFile::BytesFrom(uint64_t address, Content content) const {
  const Section* section = SectionOf(address);
  if (section == nullptr || section->content != content) return {};
  return section->bytes.subspan(address - section->address);
}

std::span<const std::byte> ModuleFile::FunctionCodeFrom(uint64_t address) const {
  return BytesFrom(address, Content::kFunctions);
}

std::span<const std::byte> ModuleFile::PltCodeFrom(uint64_t address) const {
  return BytesFrom(address, Content::kPlt);
}

std::optional<int64_t> ModuleFile::WordAt(uint64_t address) const {
  const Section* section = SectionOf(address);
  if (section == nullptr) return std::nullopt;
  const std::span<const std::byte> word = Slice(section->bytes, address - section->address, kWord);
  return word.empty() ? std::nullopt : std::optional(EntryAt<int64_t>(word, 0));
}

std::vector<LinkerSymbol> ModuleFile::ReadSymbols(std::string_view table, std::string_view names) const {
  const std::string_view text = AsText(image_.BytesOf(names));
  return Transformed(Entries<Elf64_Sym>(image_.BytesOf(table)), [&](const Elf64_Sym& entry) {
    const std::string_view rest = text.substr(std::min<size_t>(entry.st_name, text.size()));
    return LinkerSymbol{.name = rest.substr(0, rest.find('\0')),
                        .address = entry.st_value,
                        .size = entry.st_size,
                        .type = static_cast<uint8_t>(ELF64_ST_TYPE(entry.st_info)),
                        .binding = static_cast<uint8_t>(ELF64_ST_BIND(entry.st_info)),
                        .defined = entry.st_shndx != SHN_UNDEF};
  });
}

std::vector<LinkerSymbol> ModuleFile::Symbols() const {
  return image_.stripped() ? ReadSymbols(".dynsym", ".dynstr") : ReadSymbols(".symtab", ".strtab");
}

std::vector<LinkerSymbol> ModuleFile::ExportedFunctions() const {
  constexpr Elf64_Versym kOldVersion = 0x8000;
  const std::span<const std::byte> versions = image_.BytesOf(".gnu.version");
  std::vector<LinkerSymbol> exported;
  size_t index = 0;
  for (const LinkerSymbol& symbol : ReadSymbols(".dynsym", ".dynstr")) {
    const bool current = (EntryAt<Elf64_Versym>(versions, index++) & kOldVersion) == 0;
    if (current && symbol.defined && symbol.is_function()) exported.push_back(symbol);
  }
  return exported;
}

void ModuleFile::AddRelocated(std::span<const std::byte> table, std::vector<DataPointer>& pointers) const {
  const std::vector<LinkerSymbol> symbols = ReadSymbols(".dynsym", ".dynstr");
  for (const Elf64_Rela entry : Entries<Elf64_Rela>(table)) {
    const uint64_t type = ELF64_R_TYPE(entry.r_info);
    DataPointer pointer;
    pointer.at = entry.r_offset;
    if (type == R_X86_64_RELATIVE || type == R_X86_64_IRELATIVE) {
      pointer.address = entry.r_addend;
      pointer.to_resolver = type == R_X86_64_IRELATIVE;
    } else if ((type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT) &&
               ELF64_R_SYM(entry.r_info) < symbols.size()) {
      const LinkerSymbol& symbol = symbols[ELF64_R_SYM(entry.r_info)];
      pointer.symbol = symbol.name;
      pointer.to_code = symbol.is_function() ||
                        (symbol.type == STT_NOTYPE && !StartsWithAny(symbol.name, {"_ZTI", "_ZTV"}));
    } else {
      continue;
    }
    pointers.push_back(pointer);
  }
}

void ModuleFile::AddStored(uint64_t at, std::vector<DataPointer>& pointers) const {
  DataPointer& pointer = pointers.emplace_back();
  pointer.at = at;
  pointer.address = WordAt(at).value_or(0);
}

// In .relr.dyn an even entry is an address, and an odd one is a bitmap of the 63 words that follow.
void ModuleFile::AddPacked(std::vector<DataPointer>& pointers) const {
  uint64_t next = 0;
  for (const uint64_t entry : Entries<uint64_t>(image_.BytesOf(".relr.dyn"))) {
    if (entry % 2 == 0) {
      AddStored(entry, pointers);
      next = entry + kWord;
      continue;
    }
    for (int bit = 1; bit < 64; ++bit, next += kWord) {
      if ((entry >> bit & 1) != 0) AddStored(next, pointers);
    }
  }
}

std::vector<DataPointer> ModuleFile::Pointers() const {
  std::vector<DataPointer> pointers;
  for (const std::string_view table : {".rela.dyn", ".rela.plt"})
    AddRelocated(image_.BytesOf(table), pointers);
  AddPacked(pointers);
  if (has_fixed_addresses()) {
    // Nothing marks such a program's own pointers, so every word that looks like one counts.
    const uint64_t first = sections_.empty() ? 0 : sections_.front().address;
    constexpr uint64_t kEndOfSmallModel = uint64_t{1} << 31;
    for (const Section& section : sections_) {
      if (section.content != Content::kData && section.content != Content::kGot) continue;
      for (uint64_t offset = -section.address % kWord; offset + kWord <= section.bytes.size();
           offset += kWord) {
        const auto word = EntryAt<uint64_t>(section.bytes.subspan(offset), 0);
        if (word >= first && word < kEndOfSmallModel) AddStored(section.address + offset, pointers);
      }
    }
  }
  std::erase_if(pointers, [&](const DataPointer& pointer) {
    const Section* home = SectionOf(pointer.at);
    return home == nullptr || (home->content != Content::kData && home->content != Content::kGot);
  });
  for (DataPointer& pointer : pointers) {
    pointer.in_got = SectionOf(pointer.at)->content == Content::kGot;
    if (!pointer.symbol.empty()) continue;
    pointer.to_code = !FunctionCodeFrom(pointer.address).empty() || !PltCodeFrom(pointer.address).empty();
  }
  // A relocation comes first, and overrides what the file holds.
  std::ranges::stable_sort(pointers, {}, &DataPointer::at);
  pointers.erase(std::ranges::unique(pointers, {}, &DataPointer::at).begin(), pointers.end());
  return pointers;
}

// libdw leaves an FDE's addresses encoded. On x86-64 they are 32 bits wide and relative.
std::vector<FrameRange> ModuleFile::FrameRanges() const {
  const ElfSection section = image_.FindSection(".eh_frame").value_or(ElfSection{});
  std::vector<FrameRange> ranges;
  for (uint64_t offset = 0; offset < section.bytes.size();) {
    const auto length = EntryAt<uint32_t>(section.bytes.subspan(offset), 0);
    offset += sizeof length;
    const std::span<const std::byte> entry = Slice(section.bytes, offset, length);
    if (EntryAt<uint32_t>(entry, 0) != 0) {
      ranges.push_back({.address = section.address + offset + sizeof(uint32_t) + EntryAt<int32_t>(entry, 1),
                        .size = EntryAt<uint32_t>(entry, 2),
                        .inside_frame = StartsInsideFrame(entry)});
    }
    offset += length;
  }
  return ranges;
}

const DataPointer* FindPointer(std::span<const DataPointer> pointers, uint64_t at) {
  const auto found = std::ranges::lower_bound(pointers, at, {}, &DataPointer::at);
  return found != pointers.end() && found->at == at ? &*found : nullptr;
}

}  // namespace flip::analysis
