#include "cli/refine/round_files.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/error.h"

namespace flip::cli {

namespace fs = std::filesystem;

RoundFiles::RoundFiles(const std::string& path)
    : path_(path.empty() ? "flip-refine-XXXXXX" : path), temporary_(path.empty()) {
  if (temporary_) {
    if (mkdtemp(path_.data()) != nullptr) return;
    throw Error(std::string("cannot make a directory for the rounds here: ") + std::strerror(errno) +
                "; name one with --keep");
  }
  std::error_code fault;
  fs::create_directories(path_, fault);
  if (fault) throw Error("cannot make " + path_ + ": " + fault.message() + "; give --keep another directory");
  if (!fs::is_empty(path_)) throw Error(path_ + " is not empty; give --keep a new directory");
}

RoundFiles::~RoundFiles() {
  std::error_code ignored;
  if (temporary_) fs::remove_all(path_, ignored);
}

const std::string& RoundFiles::Keep() {
  temporary_ = false;
  return path_;
}

std::string RoundFiles::File(size_t round, const char* suffix) const {
  return fs::path(path_) / ("round-" + std::to_string(round) + suffix);
}

}  // namespace flip::cli
