#pragma once

#include <sys/uio.h>

#include <array>
#include <cstdint>

#include "runtime/os/system.h"
#include "runtime/record/unwinder.h"

namespace flip::runtime {

// Unwind tables can be wrong, so an address is read directly only if it is known to be mapped.
class StackReader {
 public:
  StackReader(AddressRange own_stack, uintptr_t sp, const Unwinder::StackCopy& copy = {})
      : copy_(copy), sp_(sp) {
    constexpr uintptr_t kRedZone = 128;
    if (own_stack.Contains(sp)) mapped_ = {sp - kRedZone, own_stack.end - sizeof(uintptr_t)};
  }

  // 0 if it cannot be read.
  uintptr_t Word(uintptr_t address) {
    if (address % sizeof(uintptr_t) != 0) return 0;
    if (const size_t index = (address - sp_) / sizeof(uintptr_t); index < copy_.words.size())
      return copy_.words[index];
    if (address < copy_.unchanged_from) return 0;
    if (mapped_.Contains(address)) return *reinterpret_cast<const uintptr_t*>(address);
    const uintptr_t start = address - address % sizeof window_;
    if (start != window_start_) {
      const iovec local{window_.data(), sizeof window_};
      const iovec remote{reinterpret_cast<void*>(start), sizeof window_};
      if (Syscall(SYS_process_vm_readv, ThreadId(), &local, 1, &remote, 1, 0) < 0) return 0;
      window_start_ = start;
    }
    return window_[(address - start) / sizeof(uintptr_t)];
  }

 private:
  Unwinder::StackCopy copy_;
  uintptr_t sp_;
  AddressRange mapped_;
  uintptr_t window_start_ = 1;
  std::array<uintptr_t, 32> window_;
};

}  // namespace flip::runtime
