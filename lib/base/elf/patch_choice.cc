#include "base/elf/patch_choice.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "base/bytes.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"

namespace flip {
namespace {

// FLIP runs on these, and threads run in them before they have their call counts.
constexpr std::array kForbidden = {"libc.so*",        "libc-[0-9]*.so", "ld-linux*",  "ld-[0-9]*.so",
                                   "libpthread[.-]*", "linux-vdso*",    "libflip.so", "libflip-*"};

// Compilers' and MPI's own libraries. FLIP measures MPI and OpenMP at their interfaces.
constexpr std::array kRuntimes = {
    "libm.so*",     "libmvec.so*",    "libdl.so*",     "librt.so*",     "libutil.so*",  "libstdc++.so*",
    "libc++*",      "libgcc_s[.-]*",  "libunwind*",    "libatomic.so*", "libgfortran*", "libquadmath*",
    "libflang_rt*", "libgomp*",       "libomp*",       "libiomp*",      "lib*san.so*",  "libclang_rt*",
    "libmpi.so*",   "libmpi_*",       "libmpich*",     "libmpifort*",   "libmpicxx*",   "libopen-*",
    "libpmi*",      "libuc[mpst].*",  "libuc[mpt]_*",  "libfabric*",    "libhwloc*",    "libevent_*",
    "mca_*",        "libmca_*",       "*/hwloc/*.so",  "*/gconv/*.so",  "libnss_*",     "pmix_mca_*",
    "libpsm*",      "libinfinipath*", "*/libibverbs/*"};

constexpr std::array kLaunchers = {"sh",      "bash",    "dash",    "zsh",     "ksh",      "tcsh",
                                   "env",     "taskset", "numactl", "nice",    "nohup",    "time",
                                   "timeout", "stdbuf",  "setarch", "mpirun*", "mpiexec*", "orterun",
                                   "orted",   "prte",    "prterun", "prted",   "hydra_*",  "srun"};

constexpr std::array<std::string_view, 6> kSystemDirectories = {
    "/lib/", "/lib64/", "/lib/x86_64-linux-gnu/", "/usr/lib/", "/usr/lib64/", "/usr/lib/x86_64-linux-gnu/"};

bool Matches(const char* glob, std::string_view path) {
  return MatchesGlob(glob, std::string(HasPart(glob, "/") ? path : FileName(path)));
}

bool MatchesAny(std::span<const char* const> globs, std::string_view path) {
  return std::ranges::any_of(globs, [&](const char* glob) { return Matches(glob, path); });
}

std::vector<std::string> LinkedLibraries(const ElfImage& program) {
  const std::string_view text = AsText(program.BytesOf(".dynstr"));
  std::vector<std::string> names;
  for (const Elf64_Dyn entry : Entries<Elf64_Dyn>(program.BytesOf(".dynamic"))) {
    if (entry.d_tag != DT_NEEDED || entry.d_un.d_val >= text.size()) continue;
    const std::string_view rest = text.substr(entry.d_un.d_val);
    names.emplace_back(FileName(rest.substr(0, rest.find('\0'))));
  }
  return names;
}

}  // namespace

std::string_view Describe(ModuleVerdict verdict) {
  switch (verdict) {
    case ModuleVerdict::kPatched:
      return "";
    case ModuleVerdict::kForbidden:
      return "FLIP itself runs on it";
    case ModuleVerdict::kDeselected:
      return "excluded by --patch-modules";
    case ModuleVerdict::kLauncher:
      return "part of a shell or launcher";
    case ModuleVerdict::kRuntime:
      return "a runtime library";
    case ModuleVerdict::kIndirect:
      return "a system library that the program does not link itself";
  }
  return "";
}

bool IsLauncher(std::string_view path) { return MatchesAny(kLaunchers, path); }

PatchChoice::PatchChoice(const ElfImage* program, std::string_view patterns) {
  if (program != nullptr) {
    is_in_launcher_ = IsLauncher(program->path());
    linked_libraries_ = LinkedLibraries(*program);
  }
  for (std::string_view rest = patterns; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), item.size() + 1));
    const bool excludes = Trim(item).starts_with('-');
    const std::string_view glob = Trim(Trim(item).substr(excludes ? 1 : 0));
    if (excludes && glob.empty()) {
      throw Error(kPatchModulesVariable + (": " + Quoted(patterns)) +
                  " has a minus without a name; write names or patterns such as libfftw3*,-libz*");
    }
    if (!glob.empty()) patterns_.push_back({std::string(glob), excludes});
  }
}

ModuleVerdict PatchChoice::Judge(std::string_view loaded_as, std::string_view path) {
  std::optional<ModuleVerdict> chosen;
  for (Pattern& pattern : patterns_) {
    if (!Matches(pattern.glob.c_str(), loaded_as) && !Matches(pattern.glob.c_str(), path)) continue;
    pattern.has_matched = true;
    chosen = pattern.excludes ? ModuleVerdict::kDeselected : ModuleVerdict::kPatched;
  }
  if (MatchesAny(kForbidden, path)) return ModuleVerdict::kForbidden;
  if (chosen) return *chosen;
  if (is_in_launcher_ || IsLauncher(path)) return ModuleVerdict::kLauncher;
  if (MatchesAny(kRuntimes, path) || MatchesAny(kRuntimes, loaded_as)) return ModuleVerdict::kRuntime;
  const std::string_view directory = path.substr(0, path.rfind('/') + 1);
  const bool is_system = std::ranges::find(kSystemDirectories, directory) != kSystemDirectories.end();
  const bool is_linked = std::ranges::find(linked_libraries_, FileName(loaded_as)) != linked_libraries_.end();
  return is_system && !is_linked ? ModuleVerdict::kIndirect : ModuleVerdict::kPatched;
}

std::vector<std::string> PatchChoice::UnmatchedPatterns() const {
  std::vector<std::string> globs;
  for (const Pattern& pattern : patterns_) {
    if (!pattern.has_matched) globs.push_back(pattern.glob);
  }
  return globs;
}

}  // namespace flip
