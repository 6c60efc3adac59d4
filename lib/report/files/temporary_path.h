#pragma once

#include <atomic>
#include <csignal>
#include <filesystem>
#include <string>

namespace flip::report {

// A file or a directory that goes, with all in it, when this does, or when a signal ends the process.
class TemporaryPath {
 public:
  // A name that nothing has: `prefix` and random letters. The caller creates it.
  explicit TemporaryPath(const std::filesystem::path& prefix);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void Keep() { stays_ = true; }

 private:
  static void RemoveAllAndEnd(int signal);

  std::filesystem::path path_;
  std::atomic<bool> stays_ = false;
  std::atomic<TemporaryPath*> next_ = nullptr;
};

// A new directory for this user alone.
class TemporaryDirectory : public TemporaryPath {
 public:
  // Its path starts with `prefix`. Throws an Error that ends with `remedy`.
  TemporaryDirectory(const std::string& prefix, const std::string& remedy);
};

// While it exists, the signals that end a command wait.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

 private:
  sigset_t original_{};
};

}  // namespace flip::report
