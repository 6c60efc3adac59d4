#include "base/elf/dwarf_file.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>
#include <zstd.h>

#include <cstdlib>

namespace flip {
namespace {

constexpr GElf_Word kZstd = 2;  // ELFCOMPRESS_ZSTD, which glibc has since 2.37.

}  // namespace

DwarfFile::DwarfFile(const std::string& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  elf_version(EV_CURRENT);
  elf_ = elf_begin(descriptor_, ELF_C_READ_MMAP_PRIVATE, nullptr);
  if (elf_ == nullptr) return;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) ExpandIfZstd(section);
  dwarf_ = dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
}

DwarfFile::~DwarfFile() {
  dwarf_end(dwarf_);
  elf_end(elf_);
  if (descriptor_ >= 0) close(descriptor_);
}

// libdw expands zlib itself, but zstd only from 0.189 on, and only if it was built so.
void DwarfFile::ExpandIfZstd(Elf_Scn* section) {
  GElf_Shdr header;
  GElf_Chdr compression;
  if (gelf_getshdr(section, &header) == nullptr || gelf_getchdr(section, &compression) == nullptr ||
      compression.ch_type != kZstd) {
    return;
  }
  Elf_Data* data = elf_getdata(section, nullptr);
  const size_t start = gelf_fsize(elf_, ELF_T_CHDR, 1, EV_CURRENT);
  // The size is only a claim, but pages that zstd does not fill cost nothing.
  void* bytes = expanded_.emplace_back(std::malloc(compression.ch_size), std::free).get();
  if (data == nullptr || bytes == nullptr ||
      ZSTD_decompress(bytes, compression.ch_size, static_cast<const char*>(data->d_buf) + start,
                      data->d_size - start) != compression.ch_size) {
    return;
  }
  data->d_buf = bytes;
  data->d_type = ELF_T_BYTE;
  header.sh_size = data->d_size = compression.ch_size;
  header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
  gelf_update_shdr(section, &header);
}

}  // namespace flip
