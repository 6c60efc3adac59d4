#include "cli/refine/round_files.h"

#include <filesystem>

#include "base/error.h"

namespace flip::cli {

namespace fs = std::filesystem;

RoundFiles::RoundFiles(const std::string& path) : path_(path) {
  if (path.empty()) {
    path_ = temporary_.emplace("flip-refine-", "name one for the rounds with --keep").path();
    return;
  }
  std::error_code fault;
  fs::create_directories(path_, fault);
  if (fault) throw Error("cannot make " + path_ + ": " + fault.message() + "; give --keep another directory");
  if (!fs::is_empty(path_)) throw Error(path_ + " is not empty; give --keep a new directory");
}

const std::string& RoundFiles::Keep() {
  if (temporary_) temporary_->Keep();
  return path_;
}

std::string RoundFiles::File(size_t round, const char* suffix) const {
  return fs::path(path_) / ("round-" + std::to_string(round) + suffix);
}

}  // namespace flip::cli
