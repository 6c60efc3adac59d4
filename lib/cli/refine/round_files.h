#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "report/files/temporary_path.h"

namespace flip::cli {

// The directory with each round's filter, profile and log.
class RoundFiles {
 public:
  // Without a `path` it is a temporary one in the working directory, which ranks on other hosts can reach.
  // Throws Error.
  explicit RoundFiles(const std::string& path);

  [[nodiscard]] std::string Filter(size_t round) const { return File(round, ".filter"); }
  [[nodiscard]] std::string Profile(size_t round) const { return File(round, ".flip"); }
  [[nodiscard]] std::string Log(size_t round) const { return File(round, ".log"); }

  // Makes a temporary directory stay, and returns its path.
  const std::string& Keep();

 private:
  [[nodiscard]] std::string File(size_t round, const char* suffix) const;

  std::optional<report::TemporaryDirectory> temporary_;
  std::string path_;
};

}  // namespace flip::cli
