#include "analysis/run/source_names.h"

#include <absl/cleanup/cleanup.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <system_error>

#include "base/elf/dwarf_entries.h"
#include "base/elf/source_locator.h"

namespace flip::analysis {
namespace {

// libdw has decompressed the sections by now.
bool Mentions(Dwarf* dwarf, const std::set<std::string>& file_names) {
  Elf* const elf = dwarf_getelf(dwarf);
  size_t section_names = 0;
  if (elf_getshdrstrndx(elf, &section_names) != 0) return false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    const char* title =
        gelf_getshdr(section, &header) != nullptr ? elf_strptr(elf, section_names, header.sh_name) : nullptr;
    if (title == nullptr || std::strstr(title, "debug_line") == nullptr) continue;
    const Elf_Data* data = elf_getdata(section, nullptr);
    if (data == nullptr || data->d_buf == nullptr) continue;
    for (const std::string& name : file_names) {
      if (memmem(data->d_buf, data->d_size, name.c_str(), name.size() + 1) != nullptr) return true;
    }
  }
  return false;
}

void AddSourcesOf(Dwarf_Die& unit, std::set<std::string>& sources) {
  Dwarf_Files* files = nullptr;
  size_t count = 0;
  if (dwarf_getsrcfiles(&unit, &files, &count) != 0) return;
  for (size_t index = 0; index < count; ++index) {
    if (const char* file = dwarf_filesrc(files, index, nullptr, nullptr)) sources.insert(PathIn(unit, file));
  }
}

}  // namespace

std::set<std::string> SourcesIfAnyIsCalled(const std::string& module_path,
                                           const std::set<std::string>& file_names) {
  // Even opening a pipe or a device can have an effect.
  if (std::error_code ignored; !std::filesystem::is_regular_file(module_path, ignored)) return {};
  const SourceLocator locator(module_path, {});
  // The distribution's debug files name no source of the user's, and libc's is slow to decompress.
  if (!locator.has_debug_info() || locator.debug_path().starts_with("/usr/lib/debug/")) return {};
  const int descriptor = open(std::string(locator.debug_path()).c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  Dwarf* const dwarf = dwarf_begin(descriptor, DWARF_C_READ);
  const absl::Cleanup release = [&] {
    dwarf_end(dwarf);
    close(descriptor);
  };
  std::set<std::string> sources;
  if (dwarf == nullptr || !Mentions(dwarf, file_names)) return sources;
  Dwarf_Die die;
  for (Dwarf_CU* unit = nullptr; dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;)
    AddSourcesOf(die, sources);
  return sources;
}

}  // namespace flip::analysis
