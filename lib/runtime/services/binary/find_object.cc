// Shows stubs and moved instructions to the program's unwinder, which a signal handler may start from any of
// them. Registering frames with libgcc instead would put a lock into every throw.

#include <dlfcn.h>

#include "runtime/modules/moved_code.h"
#include "runtime/os/real_functions.h"
#include "runtime/patch/unwind_table_writer.h"

#if __GLIBC_PREREQ(2, 35)

namespace flip::runtime {

FLIP_EXPORT int _dl_find_object(void* address, dl_find_object* result) noexcept {
  const auto find = Real().find_object;
  if (find == nullptr) return -1;  // FLIP was built with a newer glibc than it runs on.
  if (find(address, result) == 0) return 0;
  for (const Module* module : Modules()) {
    const AddressRange moved = MovedCodeOf(*module);
    for (const AddressRange area : {module->stubs, {moved.begin, moved.end + kUnwindTableBytes}}) {
      if (area.begin == 0 || !area.Contains(reinterpret_cast<uintptr_t>(address))) continue;
      if (find(reinterpret_cast<void*>(module->extent.begin), result) != 0) return -1;
      result->dlfo_map_start = reinterpret_cast<void*>(area.begin);
      result->dlfo_map_end = reinterpret_cast<void*>(area.end);
      result->dlfo_eh_frame = reinterpret_cast<void*>(area.end - kUnwindTableBytes);
      return 0;
    }
  }
  return -1;
}

}  // namespace flip::runtime

#endif
