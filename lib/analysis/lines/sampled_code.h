// A run's time by instruction and by the calls that led there. It needs no binary.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::analysis {

struct CodeAddress {
  uint32_t module = 0;
  uint32_t address = 0;  // At link time, of any byte of an instruction.
};

struct SampledCode {
  // Site 0 stands for no caller. A caller comes before its callees.
  struct CallSite {
    CodeAddress code;
    uint32_t caller = 0;
  };

  // A part of a function's self time.
  struct Part {
    FunctionId function = kRootFunction;
    std::optional<CodeAddress> code;  // Empty if no sample tells.
    uint32_t caller = 0;
    uint64_t samples = 0;
    uint64_t ns = 0;
    double variance = 0;  // Of `ns`.
  };

  std::vector<CallSite> call_sites;
  std::vector<Part> parts;          // Those of a function add up to its self time.
  uint64_t without_callers_ns = 0;  // Of the samples that found no room for theirs.
};

// Reads the files again. `profile` is what LoadProfile() made of `path`. Empty if it has samples, but none
// with an address. Throws Error.
std::optional<SampledCode> ReadSampledCode(const std::string& path, const Profile& profile);

}  // namespace flip::analysis
