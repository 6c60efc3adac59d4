// The files that a command has read, or that its profiles name. It must write over none of them.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "analysis/run/profile.h"

namespace flip::analysis {

// While one exists it notes every file that its thread maps, and what every profile that it loads names.
class InputFiles {
 public:
  InputFiles();
  InputFiles(const InputFiles&) = delete;
  InputFiles& operator=(const InputFiles&) = delete;
  ~InputFiles();

  // These do nothing, and find nothing, in a thread that has none.
  static void Note(const std::string& path);
  static void NoteWordsOf(std::span<const std::string> command);
  static void NoteWhatIsNamed(const std::string& profile_path, const Profile& profile);

  // The input that is the same file as `path`, under whatever name. The sources that the debug information of
  // an input names count too.
  static std::optional<std::string> Find(const std::string& path);

 private:
  InputFiles* outer_;
  std::set<std::string> paths_;
  std::set<std::string> words_;  // Of profiled commands, which ran in an unknown directory.
};

}  // namespace flip::analysis
