#include "runtime/modules/loader.h"

#include <fcntl.h>
#include <gnu/lib-names.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "runtime/modules/registry.h"
#include "runtime/os/own_pages.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

// A path that opens the object's file even if the executable has since been replaced.
std::string PathToOpen(const LoadedObject& object) {
  if (!object.name.empty()) return object.name;
  // Started as `ld.so PROGRAM`, the kernel takes the loader for the executable.
  return getauxval(AT_BASE) == 0 ? program_invocation_name : "/proc/self/exe";
}

std::string CanonicalPath(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

FileVersion VersionOf(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return FileVersion::Of(status);
}

void SetAddresses(Module& module, const LoadedObject& object) {
  module.loader_name = object.name;
  module.bias = object.bias;
  module.extent = {.begin = UINTPTR_MAX, .end = 0};
  module.code_segments.clear();
  for (const Elf64_Phdr& segment : object.segments) {
    const AddressRange range{object.bias + segment.p_vaddr, object.bias + segment.p_vaddr + segment.p_memsz};
    if (segment.p_type == PT_GNU_RELRO)
      module.sealed_data = {range.begin & -PageSize(), range.end & -PageSize()};
    if (segment.p_type != PT_LOAD) continue;
    module.extent = {std::min(module.extent.begin, range.begin), std::max(module.extent.end, range.end)};
    if ((segment.p_flags & PF_X) != 0) module.code_segments.push_back(range);
  }
}

// The kernel maps the whole of the vDSO's file, which ends with the section headers.
std::span<const std::byte> VdsoBytes() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  return {reinterpret_cast<const std::byte*>(header), header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)};
}

bool IsLoadedImage(const ElfImage& image, const LoadedObject& object) {
  const std::optional<ElfSection> note = image.FindSection(".note.gnu.build-id");
  if (!note) return true;
  return std::ranges::any_of(object.segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_NOTE && note->address >= segment.p_vaddr &&
           note->address + note->bytes.size() <= segment.p_vaddr + segment.p_memsz &&
           std::equal(note->bytes.begin(), note->bytes.end(),
                      reinterpret_cast<const std::byte*>(object.bias + note->address));
  });
}

void ReadFile(Module& module, const LoadedObject& object) {
  const bool is_vdso = module.extent.Contains(getauxval(AT_SYSINFO_EHDR));
  if (!is_vdso) module.file = std::make_unique<MappedFile>(PathToOpen(object));
  const ElfImage image(is_vdso ? VdsoBytes() : module.file->bytes(), module.path);
  if (!IsLoadedImage(image, object)) throw Error(module.path + " changed while it was being loaded");

  module.image = image;
  module.build_id.assign(reinterpret_cast<const char*>(image.BuildId().data()), image.BuildId().size());
  module.unwind_index = image.FindSection(".eh_frame_hdr").value_or(ElfSection{});
  module.unwind_entries = image.FindSection(".eh_frame").value_or(ElfSection{});
  std::ranges::transform(std::array{".plt", ".plt.sec", ".plt.got"}, module.jump_slots.begin(),
                         [&](const char* name) {
                           const ElfSection section = image.FindSection(name).value_or(ElfSection{});
                           return AddressRange{section.address, section.address + section.bytes.size()};
                         });
  for (const Elf64_Phdr& segment : object.segments) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
      module.file_code.push_back({segment.p_vaddr, image.CodeAt(segment.p_vaddr, segment.p_filesz), {}});
  }
  module.sleds = ReadSledMap(image);
}

// Replaces the mapping in place, since a sampler or the snapshot thread may be reading it.
void MapOverFile(const Module& module, long descriptor) {
  if (!module.file) return;
  const std::span<const std::byte> bytes = module.file->bytes();
  Syscall(SYS_mmap, bytes.data(), bytes.size(), PROT_READ,
          MAP_PRIVATE | MAP_FIXED | (descriptor < 0 ? MAP_ANONYMOUS : 0), descriptor, 0);
  if (NewPagesAreLocked()) Syscall(SYS_munlock, bytes.data(), bytes.size());
}

Module* ReviveModule(const std::string& path, const FileVersion& version) {
  for (Module* module : Modules()) {
    if (module->loaded || module->version != version || module->path != path) continue;
    const long descriptor = Syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC);
    MapOverFile(*module, descriptor);
    Syscall(SYS_close, descriptor);
    return module;
  }
  return nullptr;
}

Module* CreateModule(const LoadedObject& object, const std::string& path, const FileVersion& version) {
  auto module = std::make_unique<Module>();
  module->path = path;
  module->version = version;
  SetAddresses(*module, object);
  module->is_flip = module->extent.Contains(reinterpret_cast<uintptr_t>(&CreateModule));
  module->is_loader = object.bias == _r_debug.r_ldbase;
  try {
    ReadFile(*module, object);
  } catch (const Error& error) {
    WarnLater({error.what(), "; its functions are not profiled"});
  }
  module->is_system =
      module->is_loader || (module->image && !module->file) || module->loader_name.ends_with("/" LIBC_SO);
  if (AddModule(*module)) return module.release();
  WarnLater({"the program has opened more libraries than FLIP can keep apart; later ones are not profiled"});
  return nullptr;
}

}  // namespace

std::vector<LoadedObject> ListLoadedObjects() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* list) {
        static_cast<std::vector<LoadedObject>*>(list)->push_back(
            {.name = info->dlpi_name,
             .bias = info->dlpi_addr,
             .segments = {info->dlpi_phdr, info->dlpi_phnum}});
        return 0;
      },
      &objects);
  return objects;
}

const Module* ModuleOf(const LoadedObject& object) {
  for (const Module* module : Modules()) {
    if (module->loaded && object.Is(*module)) return module;
  }
  return nullptr;
}

std::string InstalledPath(std::string_view name) {
  const std::string& own_path = (*std::ranges::find_if(Modules(), &Module::is_flip))->path;
  return own_path.substr(0, own_path.rfind('/') + 1).append(name);
}

bool ImportsStartHook(const ElfImage& image) {
  return AsText(image.FindSection(".dynstr").value_or(ElfSection{}).bytes).find("__gmon_start__") !=
         std::string_view::npos;
}

uint64_t LoaderAdditions() {
  uint64_t additions = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* result) {
        *static_cast<uint64_t*>(result) = info->dlpi_adds;
        return 1;
      },
      &additions);
  return additions;
}

Module* OpenModule(const LoadedObject& object, bool is_plugin) {
  const std::string path = CanonicalPath(PathToOpen(object));
  const FileVersion version = VersionOf(path);
  Module* module = ReviveModule(path, version);
  if (module != nullptr) {
    SetAddresses(*module, object);
  } else if ((module = CreateModule(object, path, version)) == nullptr) {
    return nullptr;
  }
  module->is_plugin = is_plugin;
  module->loaded = true;
  module->load_generation = NextModuleGeneration();
  return module;
}

void CloseModule(Module& module) {
  module.loaded = false;
  NextModuleGeneration();
  if (module.image && module.saved_symbols == nullptr) {
    auto symbols = std::make_unique<std::vector<SavedSymbol>>();
    for (size_t i = 0; i < module.image->symbol_count(); ++i) {
      if (const std::optional<ElfSymbol> symbol = module.image->FunctionSymbol(i)) {
        symbols->push_back({std::string(symbol->name), symbol->address, symbol->size, symbol->global});
      }
    }
    module.saved_symbols = symbols.release();
  }
  MapOverFile(module, -1);
}

}  // namespace flip::runtime
