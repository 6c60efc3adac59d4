#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace flip {

struct SourceLocation {
  std::string file;   // Absolute, unless the compiler recorded no directory.
  uint32_t line = 0;  // 0 for code that the compiler made up.
};

// Where an instruction lies in one function of the source.
struct SourceFrame {
  SourceLocation location;
  std::string symbol;  // The linker's name, else the plain one; empty if neither is known.
  bool inlined = false;
  std::optional<uint64_t> entry;  // Of a function that is not inlined, if it is known.
};

}  // namespace flip
