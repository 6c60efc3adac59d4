#include "runtime/life/loading/unseen_plugins.h"

#include <link.h>

#include <atomic>
#include <string>
#include <vector>

#include "base/elf/sled_map.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "runtime/modules/loader.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constinit const link_map* last_at_start_up = nullptr;
constinit std::atomic<uint64_t> checked_additions = 0;

struct Suspect {
  std::string path;
  const char* reason;
  bool may_announce_itself = false;
};

bool HasInit(const link_map& object) {
  const Elf64_Dyn* entry = object.l_ld;
  while (entry->d_tag != DT_INIT && entry->d_tag != DT_NULL) ++entry;
  return entry->d_tag == DT_INIT;
}

// From version 2 on, which glibc 2.35 brought, the next namespace's record follows each.
const r_debug* NextNamespace(const r_debug* space) {
  return space->r_version >= 2 ? *reinterpret_cast<const r_debug* const*>(space + 1) : nullptr;
}

// Not _r_debug itself, of which the executable may have a shorter copy.
const r_debug* FirstNamespace() {
  const Elf64_Dyn* entry = _r_debug.r_map->l_ld;
  while (entry->d_tag != DT_DEBUG && entry->d_tag != DT_NULL) ++entry;
  return entry->d_tag == DT_DEBUG ? reinterpret_cast<const r_debug*>(entry->d_un.d_ptr) : nullptr;
}

// The lists stand still during a callback of dl_iterate_phdr().
int ListSuspects(dl_phdr_info*, size_t, void* list) {
  auto& suspects = *static_cast<std::vector<Suspect>*>(list);
  for (const link_map* object = last_at_start_up->l_next; object != nullptr; object = object->l_next) {
    if (object->l_ld != nullptr && !HasInit(*object))
      suspects.push_back({object->l_name, "it has no _init; link it with flip cc", true});
  }
  const r_debug* space = FirstNamespace();
  while (space != nullptr && (space = NextNamespace(space)) != nullptr) {
    for (const link_map* object = space->r_map; object != nullptr; object = object->l_next)
      suspects.push_back(
          {object->l_name, "it is in a namespace of its own; open it with dlopen, not dlmopen"});
  }
  return 1;
}

bool HasUnseenSleds(const Suspect& suspect) {
  try {
    const MappedFile file(suspect.path);
    const ElfImage image(file.bytes(), suspect.path);
    return HasSledMap(image) && !(suspect.may_announce_itself && ImportsStartHook(image));
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void NoteStartUpObjects() {
  checked_additions = LoaderAdditions();
  for (const link_map* object = _r_debug.r_map; object != nullptr; object = object->l_next)
    last_at_start_up = object;
}

void WarnOfUnseenPlugins() {
  if (const uint64_t additions = LoaderAdditions(); checked_additions.exchange(additions) == additions)
    return;
  std::vector<Suspect> suspects;
  dl_iterate_phdr(ListSuspects, &suspects);
  for (const Suspect& suspect : suspects) {
    if (HasUnseenSleds(suspect)) Warn({"calls in ", suspect.path, " are missed, because ", suspect.reason});
  }
}

}  // namespace flip::runtime
