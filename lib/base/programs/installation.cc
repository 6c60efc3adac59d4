#include "base/programs/installation.h"

#include "base/error.h"

namespace flip {

std::filesystem::path InstalledFile(std::string_view name) {
  namespace fs = std::filesystem;
  const fs::path directory = fs::read_symlink("/proc/self/exe").parent_path();
  const bool is_in_lib = directory.native().ends_with("/lib/flip");
  fs::path path = (is_in_lib ? directory.parent_path() : directory.parent_path() / "lib") / name;
  if (!fs::exists(path)) {
    throw Error(path.string() +
                " is missing; build or install FLIP again, and keep its bin and lib together");
  }
  return path;
}

}  // namespace flip
