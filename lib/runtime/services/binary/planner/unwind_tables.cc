#include "runtime/services/binary/planner/unwind_tables.h"

#include <dwarf.h>

#include <map>
#include <string>

#include "base/bytes.h"
#include "base/error.h"

namespace flip::binary {
namespace {

[[noreturn]] void RefuseTables() { throw Error("its unwind tables cannot be read"); }

class TableReader {
 public:
  TableReader(std::span<const std::byte> bytes, uint64_t address) : bytes_(bytes), address_(address) {}

  [[nodiscard]] uint64_t address() const { return address_; }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  TableReader Take(uint64_t size) {
    if (size > bytes_.size()) RefuseTables();
    const TableReader taken(bytes_.first(size), address_);
    *this = {bytes_.subspan(size), address_ + size};
    return taken;
  }

  template <typename T>
  T Read() {
    return EntryAt<T>(Take(sizeof(T)).bytes_, 0);
  }

  // Also passes over a signed one.
  uint64_t Leb128() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = Read<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) == 0) return value;
    }
    RefuseTables();
  }

  uint64_t Number(uint8_t encoding) {
    switch (encoding & 0x0f) {
      case DW_EH_PE_uleb128:
        return Leb128();
      case DW_EH_PE_udata4:
        return Read<uint32_t>();
      case DW_EH_PE_sdata4:
        return Read<int32_t>();
      case DW_EH_PE_absptr:
      case DW_EH_PE_udata8:
      case DW_EH_PE_sdata8:
        return Read<uint64_t>();
      default:
        RefuseTables();
    }
  }

  uint64_t Pointer(uint8_t encoding) {
    const uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address_ : 0;
    const uint64_t number = Number(encoding);
    return number == 0 ? 0 : base + number;
  }

 private:
  std::span<const std::byte> bytes_;
  uint64_t address_;
};

// What a CIE says about the entries that refer to it.
struct EntryFormat {
  uint8_t address_encoding = DW_EH_PE_absptr;
  uint8_t table_encoding = DW_EH_PE_omit;
  bool is_signal_frame = false;
};

EntryFormat ReadFormat(TableReader entry) {
  entry.Read<uint8_t>();  // The version.
  std::string letters;
  while (const char letter = entry.Read<char>()) letters += letter;
  EntryFormat format;
  if (!letters.starts_with('z')) return format;
  // Two alignment factors, the return register, and the length of what follows.
  for (int skipped = 0; skipped < 4; ++skipped) entry.Leb128();
  for (const char letter : letters) {
    if (letter == 'R') format.address_encoding = entry.Read<uint8_t>();
    if (letter == 'L') format.table_encoding = entry.Read<uint8_t>();
    if (letter == 'P') entry.Number(entry.Read<uint8_t>());
    if (letter == 'S') format.is_signal_frame = true;
  }
  return format;
}

// `bytes_left` keeps entries that share one huge table from taking quadratic time.
void ReadLandingPads(TableReader table, uint64_t function, size_t& bytes_left, std::vector<uint64_t>& pads) {
  const auto base_encoding = table.Read<uint8_t>();
  const uint64_t base = base_encoding == DW_EH_PE_omit ? function : table.Pointer(base_encoding);
  if (table.Read<uint8_t>() != DW_EH_PE_omit) table.Leb128();  // Where the types are.
  const auto encoding = table.Read<uint8_t>();
  const uint64_t size = table.Leb128();
  if (size > bytes_left) RefuseTables();
  bytes_left -= size;
  for (TableReader sites = table.Take(size); !sites.empty();) {
    sites.Number(encoding);  // The start and the length of the calls.
    sites.Number(encoding);
    if (const uint64_t pad = sites.Number(encoding)) pads.push_back(base + pad);
    sites.Leb128();  // The action.
  }
}

}  // namespace

UnwindTables ReadUnwindTables(const CodeFile& file) {
  const ElfSection section = file.image().FindSection(".eh_frame").value_or(ElfSection{});
  UnwindTables tables;
  std::map<uint64_t, EntryFormat> formats;
  size_t bytes_left = file.image().file_size();
  for (TableReader rest(section.bytes, section.address); !rest.empty();) {
    const uint64_t start = rest.address();
    TableReader entry = rest.Take(rest.Read<uint32_t>());
    if (entry.empty()) continue;
    const auto distance_to_format = entry.Read<uint32_t>();
    if (distance_to_format == 0) {
      formats[start] = ReadFormat(entry);
      continue;
    }
    const auto known = formats.find(start + sizeof(uint32_t) - distance_to_format);
    if (known == formats.end()) RefuseTables();
    const EntryFormat& format = known->second;
    const uint64_t function = entry.Pointer(format.address_encoding);
    tables.entries.push_back({function, entry.Number(format.address_encoding), format.is_signal_frame});
    if (format.table_encoding == DW_EH_PE_omit) continue;
    if (const uint64_t table = entry.Take(entry.Leb128()).Pointer(format.table_encoding))
      ReadLandingPads({file.BytesFrom(table), table}, function, bytes_left, tables.landing_pads);
  }
  return tables;
}

}  // namespace flip::binary
