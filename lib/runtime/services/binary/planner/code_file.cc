#include "runtime/services/binary/planner/code_file.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/elf/patch_plan.h"
#include "base/error.h"
#include "base/text.h"

namespace flip::binary {

CodeFile::CodeFile(const std::string& path) : file_(path), image_(file_.bytes(), path) {
  for (size_t index = 0; index < image_.section_count(); ++index) {
    const Section& section = all_.emplace_back(Section{
        image_.SectionAt(index), EntryAt<Elf64_Shdr>(file_.bytes().subspan(image_.header().e_shoff), index)});
    if ((section.header.sh_flags & SHF_ALLOC) != 0 && !section.bytes.empty()) loaded_.push_back(section);
  }
  std::ranges::sort(loaded_, {}, &Section::address);
  RefuseUnreadableModule();
}

void CodeFile::RefuseUnreadableModule() const {
  if (image_.machine() != EM_X86_64) throw Error("its code is not for x86-64");
  if (all_.empty()) throw Error("it has no section headers to tell code from data");
  uint64_t previous_end = 0;
  for (const Section& section : loaded_) {
    if (section.address < previous_end || section.end() < section.address)
      throw Error("its sections overlap");
    previous_end = section.end();
    if (!section.is_code()) continue;
    if (section.end() > UINT32_MAX) throw Error("it has code at addresses above 4 GiB");
    if (image_.CodeAt(section.address, section.bytes.size()).data() != section.bytes.data())
      throw Error("its section headers do not describe the code that is loaded");
  }
}

void CodeFile::RequireMovableCode() const {
  const Elf64_Ehdr& header = image_.header();
  const auto segments = Slice(file_.bytes(), header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
  for (const Elf64_Phdr segment : Entries<Elf64_Phdr>(segments)) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & (PF_W | PF_X)) == (PF_W | PF_X))
      throw Error("its code is writable, so it may change");
  }
  for (const Section& section : loaded_) {
    if (section.name.ends_with(".gopclntab"))
      throw Error("Go's runtime has to know every address of its code");
    if (section.header.sh_type == SHT_DYNAMIC) {
      for (const Elf64_Dyn entry : Entries<Elf64_Dyn>(section.bytes)) {
        if (entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && (entry.d_un.d_val & DF_TEXTREL) != 0))
          throw Error("the loader changes its code (it has text relocations)");
      }
    }
    if (section.is_code() && section.end() > kMaxPatchAddress)
      throw Error("it has code at addresses above 1 GiB");
  }
}

const Section* CodeFile::SectionOf(uint64_t address) const {
  const auto after = std::ranges::upper_bound(loaded_, address, {}, &Section::address);
  return after != loaded_.begin() && address < std::prev(after)->end() ? &*std::prev(after) : nullptr;
}

std::span<const std::byte> CodeFile::BytesFrom(uint64_t address) const {
  const Section* section = SectionOf(address);
  return section != nullptr ? section->bytes.subspan(address - section->address)
                            : std::span<const std::byte>();
}

std::span<const std::byte> CodeFile::LinkedBytes(const Section& section) const {
  return section.header.sh_link < all_.size() ? all_[section.header.sh_link].bytes
                                              : std::span<const std::byte>();
}

void CodeFile::ForEachSymbol(const std::function<void(const Elf64_Sym&, std::string_view)>& visit) const {
  for (const Section& table : all_) {
    if (table.header.sh_type != SHT_SYMTAB && table.header.sh_type != SHT_DYNSYM) continue;
    const std::string_view names = AsText(LinkedBytes(table));
    for (const Elf64_Sym symbol : Entries<Elf64_Sym>(table.bytes)) {
      if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) == STT_TLS) continue;
      const std::string_view rest = names.substr(std::min<size_t>(symbol.st_name, names.size()));
      visit(symbol, rest.substr(0, rest.find('\0')));
    }
  }
}

void CodeFile::ForEachPointer(uint64_t begin, uint64_t end,
                              const std::function<void(uint64_t)>& visit) const {
  const auto offer = [&](uint64_t address) {
    if (address >= begin && address < end) visit(address);
  };
  // Nothing marks a fixed program's pointers, and packed relocations leave theirs in the data too.
  const bool is_packed = image_.FindSection(".relr.dyn").has_value();
  for (const Section& section : loaded_) {
    const uint32_t type = section.header.sh_type;
    if (type == SHT_RELA) {
      const std::span<const std::byte> symbols = LinkedBytes(section);
      for (const Elf64_Rela entry : Entries<Elf64_Rela>(section.bytes)) {
        const uint64_t kind = ELF64_R_TYPE(entry.r_info);
        if (kind == R_X86_64_RELATIVE || kind == R_X86_64_IRELATIVE || kind == R_X86_64_64)
          offer(EntryAt<Elf64_Sym>(symbols, ELF64_R_SYM(entry.r_info)).st_value + entry.r_addend);
      }
    }
    const bool is_data = (type == SHT_PROGBITS || type == SHT_INIT_ARRAY || type == SHT_FINI_ARRAY) &&
                         !section.is_code() && !section.name.starts_with(".eh_frame");
    if (is_data && (has_fixed_addresses() || (is_packed && section.is_writable()))) {
      const size_t misalignment = -section.address % sizeof(uint64_t);
      std::ranges::for_each(
          Entries<uint64_t>(section.bytes.subspan(std::min(misalignment, section.bytes.size()))), offer);
    }
  }
}

void CodeFile::ForEachOwnSlot(const std::function<void(uint64_t, uint64_t)>& visit) const {
  for (const Section& section : loaded_) {
    if (section.header.sh_type != SHT_RELA) continue;
    for (const Elf64_Rela entry : Entries<Elf64_Rela>(section.bytes)) {
      if (ELF64_R_TYPE(entry.r_info) != R_X86_64_JUMP_SLOT) continue;
      const auto symbol = EntryAt<Elf64_Sym>(LinkedBytes(section), ELF64_R_SYM(entry.r_info));
      if (symbol.st_shndx != SHN_UNDEF) visit(entry.r_offset, symbol.st_value);
    }
  }
}

}  // namespace flip::binary
