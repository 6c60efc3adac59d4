#pragma once

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

#include "base/error.h"

namespace flip::cli {

// A new directory that goes, with all in it, when this does.
class TemporaryDirectory {
 public:
  // Its path starts with `prefix`. Throws an Error that ends with `remedy`.
  TemporaryDirectory(const std::string& prefix, const std::string& remedy) {
    std::string name = prefix + "XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw Error("cannot make the directory " + name + ": " + std::strerror(errno) + "; " + remedy);
    path_ = name;
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    if (!stays_) std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void Keep() { stays_ = true; }

 private:
  std::filesystem::path path_;
  bool stays_ = false;
};

}  // namespace flip::cli
