#include "base/elf_builder.h"

#include <elf.h>

#include <cstring>
#include <span>

namespace flip::testing {
namespace {

// Addresses equal file offsets, and the code comes right after the headers.
constexpr uint32_t kCodeAddress = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr);

template <typename Value>
std::string BytesOf(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string MapBytes(const std::vector<ElfBuilder::MapEntry>& entries, uint64_t address) {
  std::string bytes;
  for (const auto& entry : entries) {
    bytes += BytesOf(entry.sled - (address + bytes.size()));
    bytes += BytesOf(entry.function - (address + bytes.size()));
    bytes += BytesOf(uint64_t{entry.kind} | uint64_t{entry.version} << 16) + BytesOf(uint64_t{0});
  }
  return bytes;
}

std::string HeaderBytes(size_t code_size, size_t section_table, uint16_t sections) {
  Elf64_Ehdr header{};
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_type = ET_DYN;
  header.e_machine = EM_X86_64;
  header.e_phoff = sizeof header;
  header.e_phentsize = sizeof(Elf64_Phdr);
  header.e_phnum = 1;
  header.e_shoff = section_table;
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = sections;
  header.e_shstrndx = sections - 1;
  // From address 0, as gold lays out a library.
  const size_t end = kCodeAddress + code_size;
  return BytesOf(header) + BytesOf(Elf64_Phdr{PT_LOAD, PF_R | PF_X, 0, 0, 0, end, end, 1});
}

}  // namespace

uint32_t ElfBuilder::AddCode(const std::vector<std::string>& names) {
  const auto address = static_cast<uint32_t>(kCodeAddress + code_.size());
  std::string code(kFunctionBytes, '\x90');
  code.replace(0, 2, "\xeb\x09");
  code[kExitOffset] = '\xc3';
  code_ += code;
  for (const std::string& name : names) {
    const auto offset = static_cast<uint32_t>(symbol_names_.size());
    symbols_ +=
        BytesOf(Elf64_Sym{offset, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, address, kFunctionBytes});
    symbol_names_ += name + '\0';
  }
  return address;
}

uint32_t ElfBuilder::AddFunction(const std::vector<std::string>& names) {
  const uint32_t address = AddCode(names);
  maps.back().push_back({address, address, 0});
  maps.back().push_back({address + kExitOffset, address, 1});
  return address;
}

std::vector<std::byte> ElfBuilder::Build() const {
  std::string file(kCodeAddress, '\0');
  std::string names(1, '\0');
  std::string table = BytesOf(Elf64_Shdr{});
  const auto add = [&](const std::string& name, uint32_t type, const std::string& bytes, uint32_t link = 0) {
    const auto offset = static_cast<uint32_t>(names.size());
    names += name + '\0';
    table += BytesOf(Elf64_Shdr{offset, type, 0, file.size(), file.size(), bytes.size(), link, 0, 1, 0});
    file += bytes;
  };
  add(".text", SHT_PROGBITS, code_);
  add(".strtab", SHT_STRTAB, symbol_names_);
  add(stripped ? ".dynsym" : ".symtab", stripped ? SHT_DYNSYM : SHT_SYMTAB, symbols_, 2);
  for (const auto& entries : maps) add("xray_instr_map", SHT_PROGBITS, MapBytes(entries, file.size()));
  if (!build_id.empty()) {
    const Elf64_Nhdr note{4, static_cast<uint32_t>(build_id.size()), NT_GNU_BUILD_ID};
    add(".note.gnu.build-id", SHT_NOTE, BytesOf(note) + BytesOf(ELF_NOTE_GNU) + build_id);
  }
  add(".shstrtab", SHT_STRTAB, names);
  file.replace(0, kCodeAddress, HeaderBytes(code_.size(), file.size(), table.size() / sizeof(Elf64_Shdr)));
  file += table;
  const auto bytes = std::as_bytes(std::span(file));
  return {bytes.begin(), bytes.end()};
}

}  // namespace flip::testing
