// The flags that `flip cc` adds and `flip flags` prints.
#pragma once

#include <optional>
#include <string>

#include "toolchain/compiler_family.h"

namespace flip::toolchain {

// Reads a profile, which this room cannot, and gives what ExemptionFlags() does.
using ProfileFlags = Words (*)(const std::string& profile, CompilerFamily family);

struct BuildOptions {
  std::string engine = "auto";  // As the user typed it.
  bool link_runtime = false;
  bool survey = false;
  std::optional<std::string> profile;
  ProfileFlags profile_flags = nullptr;
};

struct SledFlags {
  Words before;  // The user's own flags follow, and so win.
  Words after;
};

// Throws Error. Without a compiler in `call`, the flags are those that every Clang accepts.
SledFlags SledFlagsFor(const CompilerCall& call, const BuildOptions& options);

// Runs a compiler's command line with those flags. If it fails, this process ends as it did.
void CompileWithSleds(const Words& user_command, const BuildOptions& options);

}  // namespace flip::toolchain
