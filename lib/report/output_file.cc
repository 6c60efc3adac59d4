#include "report/output_file.h"

#include <absl/cleanup/cleanup.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>

#include "base/error.h"
#include "format/records.h"
#include "format/trace_records.h"

namespace flip::report {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void FailToWrite(const std::string& name) {
  throw Error("cannot write " + name + ": " + std::generic_category().message(errno));
}

void Fill(const fs::path& file, const std::string& name, const std::function<void(std::ostream&)>& write) {
  std::ofstream out(file, std::ios::binary);
  if (!out) FailToWrite(name);
  write(out);
  out.close();
  if (!out) FailToWrite(name);
}

// Elsewhere, NAME.trace is a fair name for an export.
bool IsPartOfProfile(const std::string& path) {
  std::error_code ignored;
  const fs::path file = fs::is_symlink(path, ignored) ? fs::weakly_canonical(path, ignored) : fs::path(path);
  return file.native().ends_with(format::kProcessSuffix) || file.filename() == format::kRunFile ||
         (file.extension() == format::kTraceSuffix &&
          fs::exists(fs::path(file).replace_extension(format::kProcessSuffix), ignored));
}

}  // namespace

bool IsStandardOutput(const std::string& path) { return path.empty() || path == "-"; }

void RefuseToOverwrite(const std::string& output, const std::string& input) {
  std::error_code ignored;
  if (!IsStandardOutput(output) && fs::is_regular_file(output, ignored) &&
      fs::equivalent(output, input, ignored)) {
    throw Error("will not write " + output + ": it is an input of this command; choose another name");
  }
}

void WriteOutput(const std::string& path, const std::function<void(std::ostream&)>& write) {
  if (IsStandardOutput(path)) {
    write(std::cout);
    if (!std::cout.flush()) FailToWrite("to standard output");
    return;
  }
  if (IsPartOfProfile(path)) {
    throw Error("will not write " + path + ": such a file is part of a profile; choose another name");
  }

  std::error_code ignored;  // Opening the file reports the same fault.
  const fs::file_status old = fs::symlink_status(path, ignored);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    // Renaming would replace the device, pipe or link itself.
    Fill(path, path, write);
    return;
  }
  if (fs::exists(old) && access(path.c_str(), W_OK) != 0) FailToWrite(path);
  const fs::path temporary = fs::path(path).replace_filename(".flip-" + std::to_string(getpid()) + ".tmp");
  const absl::Cleanup remove_temporary = [&] { fs::remove(temporary, ignored); };
  Fill(temporary, path, write);
  if (fs::exists(old)) fs::permissions(temporary, old.permissions(), ignored);
  if (std::rename(temporary.c_str(), path.c_str()) != 0) FailToWrite(path);
}

}  // namespace flip::report
