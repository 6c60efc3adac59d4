#include "runtime/modules/linked_object.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

uint64_t DynamicValue(const LoadedObject& object, int64_t tag) {
  const auto segment = std::ranges::find(object.segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (segment == object.segments.end()) return 0;
  const auto* entry = reinterpret_cast<const Elf64_Dyn*>(object.bias + segment->p_vaddr);
  while (entry->d_tag != tag && entry->d_tag != DT_NULL) ++entry;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

// glibc has added the bias unless the segment is read-only, as the vDSO's is.
template <typename T>
const T* DynamicTable(const LoadedObject& object, int64_t tag) {
  const uint64_t address = DynamicValue(object, tag);
  return reinterpret_cast<const T*>(address != 0 && address < object.bias ? object.bias + address : address);
}

std::span<const Elf64_Rela> Relocations(const LoadedObject& object, int64_t table_tag, int64_t size_tag) {
  return {DynamicTable<Elf64_Rela>(object, table_tag), DynamicValue(object, size_tag) / sizeof(Elf64_Rela)};
}

AddressRange RangeOf(const LoadedObject& object, const Elf64_Phdr& segment) {
  return {object.bias + segment.p_vaddr, object.bias + segment.p_vaddr + segment.p_memsz};
}

uintptr_t PageOf(uintptr_t address) { return address & ~(PageSize() - 1); }

}  // namespace

LinkedObject::LinkedObject(const LoadedObject& object)
    : object_(&object),
      symbols_(DynamicTable<Elf64_Sym>(object, DT_SYMTAB)),
      names_(DynamicTable<char>(object, DT_STRTAB)),
      gnu_hash_(DynamicTable<uint32_t>(object, DT_GNU_HASH)),
      elf_hash_(DynamicTable<uint32_t>(object, DT_HASH)),
      relocations_{Relocations(object, DT_RELA, DT_RELASZ), Relocations(object, DT_JMPREL, DT_PLTRELSZ)} {}

bool LinkedObject::Defines(uint32_t symbol, std::string_view name) const {
  return symbols_[symbol].st_shndx != SHN_UNDEF && name == names_ + symbols_[symbol].st_name;
}

void* LinkedObject::Find(std::string_view name) const {
  const Elf64_Sym* symbol = FindSymbol(name);
  if (symbol == nullptr) return nullptr;
  const uintptr_t address = object_->bias + symbol->st_value;
  if (kIsX86_64 && ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
    return reinterpret_cast<void* (*)()>(address)();
  return reinterpret_cast<void*>(address);
}

bool LinkedObject::Hide(std::string_view name) const {
  const Elf64_Sym* symbol = FindSymbol(name);
  if (symbol == nullptr) return true;
  const auto value = reinterpret_cast<uintptr_t>(&symbol->st_value);
  int access = PROT_READ;
  for (const Elf64_Phdr& segment : object_->segments) {
    if (segment.p_type != PT_LOAD || !RangeOf(*object_, segment).Contains(value)) continue;
    access |=
        ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  }
  if (Syscall(SYS_mprotect, PageOf(value), PageSize(), access | PROT_WRITE) != 0) return false;
  *reinterpret_cast<Elf64_Addr*>(value) = 0;
  Syscall(SYS_mprotect, PageOf(value), PageSize(), access);
  return true;
}

const Elf64_Sym* LinkedObject::FindSymbol(std::string_view name) const {
  if (gnu_hash_ == nullptr) {
    for (uint32_t symbol = 0; elf_hash_ != nullptr && symbol < elf_hash_[1]; ++symbol) {
      if (Defines(symbol, name)) return &symbols_[symbol];
    }
    return nullptr;
  }
  uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
  const uint32_t bucket_count = gnu_hash_[0];
  const uint32_t first_symbol = gnu_hash_[1];
  const uint32_t* buckets = gnu_hash_ + 4 + 2 * gnu_hash_[2];  // After the header and a Bloom filter.
  for (uint32_t symbol = bucket_count > 0 ? buckets[hash % bucket_count] : 0; symbol != 0; ++symbol) {
    const uint32_t entry = buckets[bucket_count + symbol - first_symbol];
    if ((entry | 1) == (hash | 1) && Defines(symbol, name)) return &symbols_[symbol];
    if ((entry & 1) != 0) break;
  }
  return nullptr;
}

std::vector<LinkedObject::Import> LinkedObject::Imports(bool (*is_wanted)(const char* name)) const {
  std::vector<Import> imports;
  for (const std::span<const Elf64_Rela> relocations : relocations_) {
    for (const Elf64_Rela& relocation : relocations) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) continue;
      const Elf64_Sym& symbol = symbols_[ELF64_R_SYM(relocation.r_info)];
      if (symbol.st_shndx != SHN_UNDEF || relocation.r_offset % sizeof(void*) != 0) continue;
      if (const char* name = names_ + symbol.st_name; is_wanted(name)) {
        imports.push_back({name, reinterpret_cast<void**>(object_->bias + relocation.r_offset),
                           type == R_X86_64_JUMP_SLOT});
      }
    }
  }
  return imports;
}

bool LinkedObject::Rebind(const Import& import, void* address) const {
  if (*import.slot == address) return true;
  const auto slot = reinterpret_cast<uintptr_t>(import.slot);
  bool is_data = false;
  bool is_sealed = false;
  for (const Elf64_Phdr& segment : object_->segments) {
    const AddressRange range = RangeOf(*object_, segment);
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 && range.Contains(slot)) is_data = true;
    if (segment.p_type == PT_GNU_RELRO)
      is_sealed = AddressRange{PageOf(range.begin), PageOf(range.end)}.Contains(slot);
  }
  if (!is_data) return false;
  if (is_sealed && Syscall(SYS_mprotect, PageOf(slot), PageSize(), PROT_READ | PROT_WRITE) != 0) return false;
  std::atomic_ref(*import.slot).store(address);
  if (is_sealed) Syscall(SYS_mprotect, PageOf(slot), PageSize(), PROT_READ);
  return true;
}

}  // namespace flip::runtime
