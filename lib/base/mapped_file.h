#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace flip {

// A regular file mapped read-only. It holds no descriptor, and stays readable if the file is deleted.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);  // Throws Error.
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  // From now on `watcher` hears of each file before it is mapped, in the thread that maps it.
  static void Watch(void (*watcher)(const std::string& path));

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<const std::byte> bytes_;
};

bool IsRegularFile(const std::string& path);  // It follows links.

}  // namespace flip
