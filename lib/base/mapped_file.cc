#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace flip {
namespace {

constinit std::atomic<void (*)(const std::string&)> file_watcher = nullptr;

// Returns the fault, or null.
const char* Map(int descriptor, std::span<const std::byte>& bytes) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return std::strerror(errno);
  if (S_ISDIR(status.st_mode)) return "it is a directory";
  if (!S_ISREG(status.st_mode)) return "it is not a regular file";
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return nullptr;
  // It grows from one unlocked page, since the profiled program may have all new mappings locked and read in.
  void* seed = mmap(nullptr, 1, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (seed == MAP_FAILED) return std::strerror(errno);
  munlock(seed, 1);
  const void* start = mremap(seed, 1, size, MREMAP_MAYMOVE);
  if (start == MAP_FAILED) {
    const char* fault = std::strerror(errno);
    munmap(seed, 1);
    return fault;
  }
  bytes = {static_cast<const std::byte*>(start), size};
  return nullptr;
}

}  // namespace

void MappedFile::Watch(void (*watcher)(const std::string& path)) { file_watcher = watcher; }

MappedFile::MappedFile(const std::string& path) {
  if (const auto watcher = file_watcher.load()) watcher(path);
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const char* fault = descriptor < 0 ? std::strerror(errno) : Map(descriptor, bytes_);
  if (descriptor >= 0) close(descriptor);
  if (fault != nullptr) throw Error("cannot read " + Printable(path) + ": " + fault);
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

bool IsRegularFile(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace flip
