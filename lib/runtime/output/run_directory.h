#pragma once

#include <string>
#include <string_view>

#include "runtime/os/fixed_text.h"

namespace flip::runtime {

// Whether some process has made the run's directory, at `path` or beside it.
bool RunHasDirectory(std::string_view path, std::string_view run_id);

// The directory that the processes of one run write into: NAME.flip, or NAME.NUMBER.flip while another run
// uses that. It holds no descriptor, which the program might close, and finds the directory again if it has
// been moved aside. Only the constructor uses the heap or libc.
class RunDirectory {
 public:
  struct Identity {
    uint64_t device = 0;
    uint64_t inode = 0;

    bool operator==(const Identity&) const = default;
  };

  // Creates or joins the directory, moving an ended run's profile aside. `path` is absolute. Throws Error.
  RunDirectory(const std::string& path, const std::string& run_id);

  [[nodiscard]] const std::string& path() const { return path_; }  // As it was at the start.
  [[nodiscard]] Identity identity() const { return identity_; }    // As of the latest Notice().

  // A new descriptor, or the negated error number. Any thread may call it; the rest is for one at a time.
  [[nodiscard]] long Open() const;
  [[nodiscard]] long Find() const;  // The same, but it creates nothing.

  // Takes the result of Open(), which may have had to look elsewhere or to create a directory.
  void Notice(long directory);

  // Other runs leave the directory alone until Leave(). Stay() is cheap, and due every few minutes.
  void Stay();
  void Leave(long directory);
  void ResetInChild() { is_present_ = false; }

 private:
  [[nodiscard]] PathText Numbered(uint64_t number) const;
  [[nodiscard]] uint64_t FirstFreeNumber() const;
  [[nodiscard]] bool BelongsToRun(long directory) const;
  [[nodiscard]] bool IsFirstToTell(long directory) const;
  [[nodiscard]] long OpenIfOwn(uint64_t number) const;
  [[nodiscard]] long Claim() const;
  [[nodiscard]] long ClaimAt(uint64_t number) const;
  [[nodiscard]] long TakeEmpty(long directory) const;
  [[nodiscard]] long TakeOver(long directory) const;
  [[nodiscard]] long MoveAside(long directory) const;

  std::string wanted_path_;
  std::string path_;
  std::string turn_path_;
  mutable uint64_t number_ = 0;  // Where it was last found. Atomic.
  Identity identity_;
  bool has_started_ = false;
  bool is_present_ = false;
  uint64_t marked_ns_ = 0;
  std::string run_line_;
  std::string job_line_;  // Empty outside a batch job.
  // Both empty unless the run's id may repeat: see RunId.
  std::string launcher_file_;
  std::string launcher_line_;
};

}  // namespace flip::runtime
