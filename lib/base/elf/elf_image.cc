#include "base/elf/elf_image.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"

namespace flip {
namespace {

// Linkers write about a dozen. The limit keeps CodeAt() cheap.
constexpr size_t kMaxSegments = 256;
constexpr std::string_view kDamaged = "is a truncated or damaged ELF file; rebuild it or copy it again";

std::string_view StringAt(std::span<const std::byte> table, uint64_t offset) {
  if (offset >= table.size()) return {};
  const std::string_view rest = AsText(table.subspan(offset));
  const size_t end = rest.find('\0');
  return end == std::string_view::npos ? std::string_view() : rest.substr(0, end);
}

std::span<const std::byte> FindBuildId(std::span<const std::byte> notes, uint64_t alignment) {
  const auto align = [alignment](uint64_t offset) { return (offset + alignment - 1) & ~(alignment - 1); };
  constexpr std::string_view kOwner(ELF_NOTE_GNU, sizeof ELF_NOTE_GNU);
  for (uint64_t offset = 0; offset + sizeof(Elf64_Nhdr) <= notes.size();) {
    const auto note = EntryAt<Elf64_Nhdr>(notes.subspan(offset), 0);
    const uint64_t owner = offset + sizeof note;
    const uint64_t content = align(owner + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && AsText(Slice(notes, owner, note.n_namesz)) == kOwner) {
      return Slice(notes, content, note.n_descsz);
    }
    offset = align(content + note.n_descsz);
  }
  return {};
}

}  // namespace

bool ElfImage::HasMagic(std::span<const std::byte> bytes) { return AsText(bytes).starts_with(ELFMAG); }

ElfImage::ElfImage(std::span<const std::byte> bytes, std::string_view path)
    : bytes_(bytes), path_(path), header_(EntryAt<Elf64_Ehdr>(bytes, 0)) {
  if (!HasMagic(bytes)) Refuse("is not an ELF program or library");
  if (bytes.size() < sizeof header_) Refuse(kDamaged);
  if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
    Refuse("is not a 64-bit little-endian ELF file, the only kind that FLIP reads");
  }
  if (header_.e_type != ET_EXEC && header_.e_type != ET_DYN) {
    Refuse("is not a linked program or shared library");
  }
  ReadHeaderTables();
  FindSymbolTable();
}

void ElfImage::ReadHeaderTables() {
  if (header_.e_phnum > kMaxSegments || header_.e_phentsize != sizeof(Elf64_Phdr)) Refuse(kDamaged);
  segment_headers_ = Table(header_.e_phoff, header_.e_phnum, sizeof(Elf64_Phdr));
  if (header_.e_shoff == 0) return;
  if (header_.e_shentsize != sizeof(Elf64_Shdr)) Refuse(kDamaged);
  // Numbers too large for the file header are kept in the first section header.
  const auto first = EntryAt<Elf64_Shdr>(Table(header_.e_shoff, 1, sizeof(Elf64_Shdr)), 0);
  const uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
  section_headers_ = Table(header_.e_shoff, count, sizeof(Elf64_Shdr));
  for (size_t index = 0; index < count; ++index) {
    const auto section = EntryAt<Elf64_Shdr>(section_headers_, index);
    const bool in_file = section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS;
    if (in_file && SectionBytes(index).size() != section.sh_size) Refuse(kDamaged);
  }
  section_names_ = SectionBytes(header_.e_shstrndx == SHN_XINDEX ? first.sh_link : header_.e_shstrndx);
}

void ElfImage::FindSymbolTable() {
  for (size_t index = 0; index < section_count() && stripped_; ++index) {
    const auto section = EntryAt<Elf64_Shdr>(section_headers_, index);
    if (section.sh_type != SHT_SYMTAB && section.sh_type != SHT_DYNSYM) continue;
    symbols_ = SectionBytes(index);
    symbol_names_ = SectionBytes(section.sh_link);
    stripped_ = section.sh_type == SHT_DYNSYM;
  }
}

std::span<const std::byte> ElfImage::Table(uint64_t offset, uint64_t count, size_t entry_size) const {
  const std::span<const std::byte> table = Slice(bytes_, offset, count * entry_size);
  if (table.size() / entry_size != count) Refuse(kDamaged);
  return table;
}

void ElfImage::Refuse(std::string_view fault) const {
  throw Error(Printable(path_) + " " + std::string(fault));
}

std::span<const std::byte> ElfImage::SectionBytes(size_t index) const {
  const auto section = EntryAt<Elf64_Shdr>(section_headers_, index);
  if (section.sh_type == SHT_NULL || section.sh_type == SHT_NOBITS) return {};
  return Slice(bytes_, section.sh_offset, section.sh_size);
}

std::span<const std::byte> ElfImage::SegmentBytes(const Elf64_Phdr& segment) const {
  return Slice(bytes_, segment.p_offset, segment.p_filesz);
}

std::span<const std::byte> ElfImage::FindSegment(uint32_t type) const {
  for (const Elf64_Phdr segment : Entries<Elf64_Phdr>(segment_headers_)) {
    if (segment.p_type == type) return SegmentBytes(segment);
  }
  return {};
}

ElfSection ElfImage::SectionAt(size_t index) const {
  const auto section = EntryAt<Elf64_Shdr>(section_headers_, index);
  return {.address = section.sh_addr,
          .bytes = SectionBytes(index),
          .name = StringAt(section_names_, section.sh_name)};
}

std::optional<ElfSection> ElfImage::FindSection(std::string_view name) const {
  for (size_t index = 0; index < section_count(); ++index) {
    if (const ElfSection section = SectionAt(index); section.name == name) return section;
  }
  return std::nullopt;
}

std::span<const std::byte> ElfImage::BytesOf(std::string_view section) const {
  return FindSection(section).value_or(ElfSection{}).bytes;
}

std::span<const std::byte> ElfImage::BuildId() const {
  // The section comes first: in a separate debug file, the segments' offsets may describe the original.
  if (const auto section = FindSection(".note.gnu.build-id")) return FindBuildId(section->bytes, 4);
  for (const Elf64_Phdr segment : Entries<Elf64_Phdr>(segment_headers_)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto id = FindBuildId(SegmentBytes(segment), segment.p_align == 8 ? 8 : 4);
    if (!id.empty()) return id;
  }
  return {};
}

std::span<const std::byte> ElfImage::CodeAt(uint64_t address, size_t size) const {
  for (const Elf64_Phdr segment : Entries<Elf64_Phdr>(segment_headers_)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0 || address < segment.p_vaddr) continue;
    const auto code = Slice(SegmentBytes(segment), address - segment.p_vaddr, size);
    if (!code.empty()) return code;
  }
  return {};
}

size_t ElfImage::symbol_count() const { return symbols_.size() / sizeof(Elf64_Sym); }

uint64_t ElfImage::SymbolAddress(size_t index) const { return EntryAt<Elf64_Sym>(symbols_, index).st_value; }

std::optional<ElfSymbol> ElfImage::FunctionSymbol(size_t index) const {
  const auto symbol = EntryAt<Elf64_Sym>(symbols_, index);
  // An indirect function's symbol names the function that callers get, but holds the address of its resolver.
  if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) return std::nullopt;
  const std::string_view name = StringAt(symbol_names_, symbol.st_name);
  if (name.empty()) return std::nullopt;
  return ElfSymbol{.name = name,
                   .address = symbol.st_value,
                   .size = symbol.st_size,
                   .global = ELF64_ST_BIND(symbol.st_info) != STB_LOCAL};
}

std::optional<uint64_t> ElfImage::FindSymbol(std::string_view name) const {
  for (const Elf64_Sym symbol : Entries<Elf64_Sym>(symbols_)) {
    if (symbol.st_shndx != SHN_UNDEF && StringAt(symbol_names_, symbol.st_name) == name)
      return symbol.st_value;
  }
  return std::nullopt;
}

std::string_view ElfImage::Interpreter() const { return StringAt(FindSegment(PT_INTERP), 0); }

bool ElfImage::IsSharedLibrary() const {
  if (header_.e_type != ET_DYN || !Interpreter().empty()) return false;
  for (const Elf64_Dyn entry : Entries<Elf64_Dyn>(FindSegment(PT_DYNAMIC))) {
    if (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE) != 0) return false;
  }
  return true;
}

}  // namespace flip
