#include "toolchain/link.h"

#include <filesystem>
#include <optional>

#include "base/elf/patch_plan.h"
#include "base/elf/sled_map.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/programs/process.h"
#include "base/programs/warning.h"

namespace flip::toolchain {
namespace {

namespace fs = std::filesystem;

std::optional<fs::file_time_type> TimeOfFile(const std::string& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return std::nullopt;
  return fs::last_write_time(path, ignored);
}

// Empty for what FLIP cannot run in, such as 32-bit code or the linker's -r.
std::optional<ElfImage> ImageOf(const MappedFile& file, const std::string& path) {
  try {
    return ElfImage(file.bytes(), path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void MendEntries(const std::string& path) {
  const std::string fault = OutputOf({InstalledFile(kPatchPlanner), "mend", path})
                                .value_or("flip-plan-patches has failed; check that Zydis is installed");
  if (!fault.empty()) throw Error(fault);
}

void Examine(const CompilerCall& call, bool is_mended = false) {
  const MappedFile file(call.output);
  const std::optional<ElfImage> image = ImageOf(file, call.output);
  if (!image) return;
  const SledMap map = ReadSledMap(*image);
  if (!map.unchecked.empty() && !is_mended) {
    MendEntries(call.output);
    Examine(call, true);
  } else if (!map.uncountable.empty()) {
    Warn(DescribeUncountable(*image, map));
  } else if (map.functions.empty() && !call.declines_sleds) {
    Warn(call.output +
         " has no sleds, so its calls cannot be counted; compile its sources with flip cc too, and "
         "without options that leave every function out");
  }
}

}  // namespace

void Link(const Words& command, const CompilerCall& call) {
  const std::optional<fs::file_time_type> before = TimeOfFile(call.output);
  RunOrEndAlike(command);
  // Options such as -### and -Wl,--version link nothing.
  if (const auto after = TimeOfFile(call.output); !after || after == before) return;
  try {
    Examine(call);
  } catch (const Error& error) {
    // The program is sound all the same.
    Warn("cannot check the sleds of " + call.output + ", so each run has to: " + error.what());
  }
}

}  // namespace flip::toolchain
