// Which modules --patch-binary patches. The runtime, `flip run` and `flip check` ask alike.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/elf/elf_image.h"

namespace flip {

enum class ModuleVerdict { kPatched, kForbidden, kDeselected, kLauncher, kRuntime, kIndirect };

// Why such a module is not patched.
std::string_view Describe(ModuleVerdict verdict);

// Shells, and programs whose job is to start others.
bool IsLauncher(std::string_view path);

class PatchChoice {
 public:
  // `program` is null if its file cannot be read. `patterns` are those of --patch-modules. Throws Error.
  PatchChoice(const ElfImage* program, std::string_view patterns);

  // `loaded_as` is the path that the loader was given, and `path` the same without symbolic links.
  ModuleVerdict Judge(std::string_view loaded_as, std::string_view path);

  // The user's patterns that have matched no module so far.
  [[nodiscard]] std::vector<std::string> UnmatchedPatterns() const;

 private:
  struct Pattern {
    std::string glob;
    bool excludes = false;
    bool has_matched = false;
  };

  std::vector<Pattern> patterns_;
  std::vector<std::string> linked_libraries_;
  bool is_in_launcher_ = false;
};

}  // namespace flip
