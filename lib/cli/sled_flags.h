// The flags that `flip cc` adds and `flip flags` prints.
#pragma once

#include <optional>
#include <string>

#include "cli/compiler_call.h"

namespace flip::cli {

struct BuildOptions {
  std::string engine = "auto";  // As the user typed it.
  bool link_runtime = false;
  bool survey = false;
  std::optional<std::string> profile;
};

struct SledFlags {
  Words before;  // The user's own flags follow, and so win.
  Words after;
};

// Throws Error. Without a compiler in `call`, the flags are those that every Clang accepts.
SledFlags SledFlagsFor(const CompilerCall& call, const BuildOptions& options);

}  // namespace flip::cli
