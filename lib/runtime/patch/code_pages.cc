#include "runtime/patch/code_pages.h"

#include <linux/membarrier.h>
#include <sys/mman.h>

#include <cerrno>

#include "base/error.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constexpr uintptr_t kStep = uintptr_t{1} << 20;
constexpr uintptr_t kReach = (uintptr_t{1} << 31) - kStep;

long Protect(AddressRange code, int protection) {
  const uintptr_t begin = code.begin - code.begin % PageSize();
  return Syscall(SYS_mprotect, begin, code.end - begin, protection);
}

}  // namespace

AddressRange MapWithinReach(AddressRange sources, size_t bytes) {
  const AddressRange reach{sources.end > kReach + kStep ? sources.end - kReach : kStep,
                           sources.begin + kReach};
  AddressRange area;
  const auto try_near = [&](uintptr_t hint) {
    const long address = Syscall(SYS_mmap, hint - hint % PageSize(), bytes, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address < 0) return false;
    area = {static_cast<uintptr_t>(address), address + bytes};
    if (reach.Contains(area.begin) && reach.Contains(area.end)) return true;
    ReleasePages(reinterpret_cast<void*>(address), bytes);
    return false;
  };

  // Below the module first: the heap grows upwards from the executable.
  for (uintptr_t hint = sources.begin - bytes - kStep; reach.Contains(hint); hint -= kStep) {
    if (try_near(hint)) return area;
  }
  for (uintptr_t hint = reach.end - bytes - kStep; hint > sources.end; hint -= kStep) {
    if (try_near(hint)) return area;
  }
  return {};
}

long MakeCodeWritable(AddressRange code) { return Protect(code, PROT_READ | PROT_WRITE | PROT_EXEC); }

void RequireWritable(long result, const std::string& owner) {
  if (result == 0) return;
  throw Error("cannot make the code of " + owner + " writable: " + std::string(ErrorText(result)) +
              std::string(kUnwritableRemedy));
}

long ProtectCode(AddressRange code) { return Protect(code, PROT_READ | PROT_EXEC); }

long ProtectConstants(AddressRange data) { return Protect(data, PROT_READ); }

void SynchronizeCores() {
  // Where the kernel refuses, a core may run the old head a little longer, which is as valid as the new one.
  if (Syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0) == -EPERM) {
    Syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
  }
}

}  // namespace flip::runtime
