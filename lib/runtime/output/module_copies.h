#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/mapped_file.h"
#include "runtime/modules/module.h"
#include "runtime/output/run_directory.h"

namespace flip::runtime {

// Copies the binaries that the user may rebuild into the profile, so that their lines and calls can still be
// read afterwards. The first process of a run that comes to a binary copies it.
//
// It never links to the user's file: `cp` would write through the link, and `strip` and `gzip` treat a file
// with links differently. It does link to the copy in another profile, so many runs of a build share one.
class ModuleCopies {
 public:
  // `limit_bytes` holds for all copies of the run together.
  explicit ModuleCopies(uint64_t limit_bytes);

  // Takes note of the modules that have arrived. Under the loader's lock.
  void AddNewModules();
  // The parent makes the copies that it has taken note of.
  void ResetInChild();

  // The rest is for whoever writes snapshots. It uses no lock, heap or libc, and keeps no descriptor.
  [[nodiscard]] bool has_work() const { return done_ < added_; }
  // Copies a few megabytes at most. Past the deadline, on the monotonic clock, it gives up instead.
  void Step(const RunDirectory& run, uint64_t deadline_ns);
  // Deletes the run's copies that take room of their own. Returns whether there were any.
  static bool GiveRoomBack(long run_directory);

 private:
  struct Original {
    std::string path;
    std::string copy_name;
    FileVersion version;
    mode_t mode = 0;
    // A mapping outlives the file's name. It is the module's, unless that may be closed.
    std::span<const std::byte> bytes;
    std::optional<MappedFile> own_mapping;
  };

  void AddModule(const Module& module);
  void AddFile(const Module& module, const std::string& path);

  // These return whether there is more to do.
  bool Advance(const Original& original, long run_directory, uint64_t deadline_ns);
  bool Claim(const Original& original, long run_directory, long folder);
  bool CopyPart(const Original& original, long folder, uint64_t deadline_ns);
  bool GiveUp(const Original& original, long folder, std::string_view reason);

  uint64_t limit_bytes_;
  size_t seen_modules_ = 0;
  Original** originals_;  // They are never destroyed. Null if no copies are made.
  std::atomic<size_t> added_ = 0;
  std::atomic<size_t> done_ = 0;
  std::optional<uint64_t> copied_bytes_;  // Of the next one, once it is this process's to copy.
  bool has_warned_ = false;
};

}  // namespace flip::runtime
