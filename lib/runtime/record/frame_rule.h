// Reads .eh_frame. libgcc's and libunwind's readers take locks and trust what they read, so they cannot run
// at an arbitrary instruction. This one takes no lock and checks every bound. Usable from any context.
#pragma once

#include <cstdint>

#include "base/elf/elf_image.h"

namespace flip::runtime {

// How to step from one instruction's frame to its caller's. The CFA is the stack pointer before the call.
struct FrameRule {
  enum class Kind : uint8_t {
    kUnknown,
    kFromSp,     // CFA = sp + cfa_offset
    kFromFp,     // CFA = fp + cfa_offset
    kRealigned,  // CFA = *(fp + cfa_offset), and the caller's fp is at *fp
    kSignal,     // The kernel saved the registers at sp.
    kOutermost,
  };

  int32_t cfa_offset = 0;
  int32_t fp_offset = 0;      // From the CFA; 0 if the register still holds the caller's value.
  int16_t return_offset = 0;  // Likewise.
  Kind kind = Kind::kUnknown;
};

struct CodeDescription {
  uint64_t function = 0;  // The link-time address at which the function starts; 0 if there is no entry.
  FrameRule rule;
};

CodeDescription DescribeCode(const ElfSection& index, const ElfSection& entries, uint64_t link_address);

}  // namespace flip::runtime
