#include "runtime/patch/bypasses.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "base/elf/patch_plan.h"
#include "base/error.h"
#include "runtime/os/warnings.h"
#include "runtime/patch/code_pages.h"
#include "runtime/patch/engine.h"

namespace flip::runtime {

void WriteBypasses(const Module& module) {
  for (const Bypass& bypass : module.bypasses) {
    const AddressRange site{module.bias + bypass.address, module.bias + bypass.address + bypass.bytes};
    if (const long result = MakeCodeWritable(site); result < 0) {
      throw Error("cannot make the code of " + module.path + " writable: " + std::string(ErrorText(result)) +
                  std::string(kUnwritableRemedy));
    }
    std::memcpy(reinterpret_cast<void*>(site.begin), &bypass.value, bypass.bytes);
    const bool is_code = std::ranges::any_of(
        module.code_segments, [&](AddressRange segment) { return segment.Contains(site.begin); });
    if (is_code) {
      ProtectCode(site);
    } else {
      ProtectConstants(site);
    }
  }
}

}  // namespace flip::runtime
