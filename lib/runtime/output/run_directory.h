#pragma once

#include <string>

#include "runtime/os/fixed_text.h"

namespace flip::runtime {

// The directory that the processes of one run write into. It holds no descriptor, which the program might
// close, and finds the directory again if a later run has moved it aside.
class RunDirectory {
 public:
  struct Identity {
    uint64_t device = 0;
    uint64_t inode = 0;
  };

  // Creates or joins the directory, moving an earlier run's aside. `path` is absolute. Throws Error.
  RunDirectory(std::string path, const std::string& run_id);

  [[nodiscard]] const std::string& path() const { return path_; }

  // It stays the same when the directory is moved. Note it anew after Open(), which may have had to create
  // one.
  [[nodiscard]] Identity identity() const { return identity_; }
  void NoteIdentity(long directory);

  // A new descriptor, or the negated error number. Does not use the heap or libc.
  [[nodiscard]] long Open() const;

 private:
  [[nodiscard]] PathText Numbered(uint64_t number) const;
  [[nodiscard]] bool BelongsToRun(long directory) const;
  [[nodiscard]] long Find() const;
  [[nodiscard]] long Create() const;
  [[nodiscard]] long MoveAside(long directory) const;

  std::string path_;
  Identity identity_;
  std::string run_line_;
  // Both empty unless the run's id may repeat: see RunId.
  std::string launcher_file_;
  std::string launcher_line_;
};

}  // namespace flip::runtime
