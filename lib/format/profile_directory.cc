#include "format/profile_directory.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "base/error.h"
#include "format/records.h"

namespace flip::format {

std::vector<std::string> ListProcessFiles(const std::string& path) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  bool has_run_file = false;
  try {
    const fs::file_status status = fs::status(path);
    if (!fs::exists(status)) {
      throw Error(path + " does not exist; `flip run -- PROGRAM` writes the profile PROGRAM.flip");
    }
    if (!fs::is_directory(status)) return {path};
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      const std::string name = entry.path().filename();
      has_run_file = has_run_file || name == kRunFile;
      // A copy through macOS leaves a "._NAME" file beside each real one.
      if (name.ends_with(kProcessSuffix) && !name.starts_with("._")) files.push_back(entry.path());
    }
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot read " + path + ": " + error.code().message());
  }
  if (files.empty()) {
    throw Error(path + (has_run_file ? " holds no data: the run died before its first snapshot, or has only "
                                       "just started; wait for it, or rerun the program"
                                     : " is not a FLIP profile: it holds no *.process file; give the "
                                       "directory that `flip run` wrote, such as app.flip"));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace flip::format
