#include "base/elf/dwarf_entries.h"

#include <dwarf.h>

#include "base/names/spellings.h"

namespace flip {

Dwarf_Die OriginOf(Dwarf_Die die) {
  constexpr int kMaxReferences = 8;  // From one entry to its origin; compilers need two.
  Dwarf_Attribute attribute;
  Dwarf_Die next;
  for (int step = 0; step < kMaxReferences && dwarf_hasattr(&die, DW_AT_inline) == 0 &&
                     dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &next) != nullptr;
       ++step) {
    die = next;
  }
  return die;
}

std::string_view TextOf(Dwarf_Die& die, int name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text != nullptr ? text : "";
}

std::string_view ProducerOf(Dwarf_Die& die) {
  Dwarf_Die unit;
  return dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr ? TextOf(unit, DW_AT_producer) : "";
}

std::string PlainName(Dwarf_Die& origin) {
  std::string name = ElideBrackets(TextOf(origin, DW_AT_name), '<', '>', "");
  return name.substr(0, name.find_last_not_of(' ') + 1);
}

std::string SymbolOf(Dwarf_Die& origin) {
  std::string_view symbol = TextOf(origin, DW_AT_linkage_name);
  if (symbol.empty()) symbol = TextOf(origin, DW_AT_MIPS_linkage_name);
  if (symbol.empty() && dwarf_hasattr_integrate(&origin, DW_AT_external) != 0 && !IsInCxx(origin)) {
    symbol = TextOf(origin, DW_AT_name);
  }
  return std::string(symbol);
}

bool IsInCxx(Dwarf_Die& die) {
  Dwarf_Die unit;
  const int language = dwarf_srclang(dwarf_diecu(&die, &unit, nullptr, nullptr));
  return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
         language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

const char* FileNamedBy(Dwarf_Die& die, int name, Dwarf_Die& unit) {
  // dwarf_decl_file() takes file 0 for none, but in DWARF 5 it is the unit's own.
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  Dwarf_Half version = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &number) != 0 ||
      dwarf_cu_die(attribute.cu, &unit, &version, nullptr, nullptr, nullptr, nullptr, nullptr) == nullptr ||
      (number == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return nullptr;
  }
  return dwarf_filesrc(files, number, nullptr, nullptr);
}

std::filesystem::path PathIn(Dwarf_Die& unit, const char* file) {
  // A relative directory comes from -fdebug-prefix-map, and libdw has already put it in front.
  const std::string_view directory = TextOf(unit, DW_AT_comp_dir);
  return std::filesystem::path(directory.starts_with('/') ? directory : "") / file;
}

std::string FileOf(Dwarf_Die& origin) {
  Dwarf_Die unit;
  const char* file = FileNamedBy(origin, DW_AT_decl_file, unit);
  return file != nullptr ? PathIn(unit, file).lexically_normal() : "";
}

// Clang writes DW_INL_inlined for whatever it inlined, however that was declared.
std::optional<bool> InlineByAttribute(Dwarf_Die& origin) {
  Dwarf_Attribute attribute;
  Dwarf_Word code = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&origin, DW_AT_inline, &attribute), &code) != 0)
    return std::nullopt;
  if (code == DW_INL_declared_inlined || code == DW_INL_declared_not_inlined) return true;
  return ProducerOf(origin).starts_with("GNU") ? std::optional(false) : std::nullopt;
}

}  // namespace flip
