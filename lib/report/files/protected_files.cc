#include "report/files/protected_files.h"

#include <elf.h>

#include <fstream>
#include <optional>
#include <system_error>

#include "analysis/run/input_files.h"
#include "base/error.h"
#include "format/entry_names.h"

namespace flip::report {
namespace {

namespace fs = std::filesystem;

// Even a new file of such a name would be read as part of a profile. Elsewhere, NAME.trace is a fair name for
// an export.
bool HasNameOfProfilePart(const fs::path& file) {
  std::error_code ignored;
  return file.native().ends_with(format::kProcessSuffix) || format::IsOwnName(file.filename().native()) ||
         (file.extension() == format::kTraceSuffix &&
          fs::exists(fs::path(file).replace_extension(format::kProcessSuffix), ignored));
}

std::string StartOf(const fs::path& file) {
  std::string start(format::kMagic.size(), 0);
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start;
}

}  // namespace

void RefuseToReplace(const std::string& name, const fs::path& file) {
  const auto refuse = [&](const std::string& reason) {
    throw Error("will not write " + name + ": " + reason + "; choose another name");
  };
  std::error_code ignored;
  const bool exists = fs::is_regular_file(file, ignored);
  const std::string start = exists ? StartOf(file) : "";
  if (HasNameOfProfilePart(file) || format::HasOwnMagic(start)) refuse("such a file is part of a profile");
  if (!exists) return;
  if (const std::optional<std::string> input = analysis::InputFiles::Find(name)) {
    refuse("it is an input of this command, or one names it" +
           (*input == name ? "" : " (as " + *input + ")"));
  }
  // Debug information can lead libdw to more files than FLIP hears of, and no output of FLIP's is such a
  // file.
  if (start.starts_with(ELFMAG)) refuse("it is a program, a library or debug information");
}

}  // namespace flip::report
