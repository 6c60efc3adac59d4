#include "toolchain/libtool.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace flip::toolchain {
namespace {

// Empty unless the parent is a shell that runs `libtool --mode=compile`.
std::filesystem::path CallingLibtool() {
  std::ifstream words("/proc/" + std::to_string(getppid()) + "/cmdline");
  std::filesystem::path script;
  for (std::string word; std::getline(words, word, '\0');) {
    if (word == "--mode=compile") return script;
    if (word.ends_with("libtool")) script = word;
  }
  return {};
}

}  // namespace

bool LibtoolLinksWithoutFlip() {
  std::ifstream script(CallingLibtool());
  if (!script) return false;
  // The script sets CC once for each language.
  for (std::string line; std::getline(script, line);) {
    if (line.starts_with("CC=") && line.find("flip") != std::string::npos) return false;
  }
  return true;
}

}  // namespace flip::toolchain
