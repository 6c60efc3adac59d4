#include "runtime/patch/bypasses.h"

#include <algorithm>
#include <cstring>

#include "base/elf/patch_plan.h"
#include "runtime/patch/code_pages.h"

namespace flip::runtime {

void WriteBypasses(const Module& module) {
  for (const Bypass& bypass : module.bypasses) {
    const AddressRange site{module.bias + bypass.address, module.bias + bypass.address + bypass.bytes};
    RequireWritable(MakeCodeWritable(site), module.path);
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
