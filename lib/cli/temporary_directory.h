#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <string>

#include "base/error.h"
#include "report/files/temporary_path.h"

namespace flip::cli {

// A new directory for this user alone.
class TemporaryDirectory : public report::TemporaryPath {
 public:
  // Its path starts with `prefix`. Throws an Error that ends with `remedy`.
  TemporaryDirectory(const std::string& prefix, const std::string& remedy) : TemporaryPath(prefix) {
    if (mkdir(path().c_str(), S_IRWXU) != 0)
      throw Error("cannot make the directory " + path().string() + ": " + std::strerror(errno) + "; " +
                  remedy);
  }
};

}  // namespace flip::cli
