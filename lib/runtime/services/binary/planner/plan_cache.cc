#include "runtime/services/binary/planner/plan_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "base/elf/elf_image.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/settings.h"
#include "base/text.h"

namespace flip::binary {
namespace {

namespace fs = std::filesystem;

constexpr off_t kSmallestCachedModule = off_t{512} << 10;
constexpr std::chrono::days kLongestStay{30};
constexpr std::string_view kPrefix = "flip-plan-";

fs::path CacheDirectory() {
  const std::string_view chosen = EnvironmentVariable(kPatchCacheVariable);
  if (!chosen.empty()) return EqualsIgnoringCase(Trim(chosen), "off") ? "" : chosen;
  if (const fs::path caches = EnvironmentVariable("XDG_CACHE_HOME"); caches.is_absolute())
    return caches / "flip";
  const fs::path home = EnvironmentVariable("HOME");
  return home.is_absolute() ? home / ".cache/flip" : "";
}

// No program can set the time of the last change of status back.
std::string VersionOf(const struct stat& file) {
  return std::to_string(file.st_ino) + " " + std::to_string(file.st_size) + " " +
         std::to_string(file.st_ctim.tv_sec) + " " + std::to_string(file.st_ctim.tv_nsec) + " ";
}

std::string Digest(std::string_view bytes) { return std::to_string(XXH64(bytes.data(), bytes.size(), 0)); }

// Container images can give different files the same status, and some file systems count whole seconds.
std::string ContentOf(const std::string& path) {
  const MappedFile file(path);
  const std::span<const std::byte> build_id = ElfImage(file.bytes(), path).BuildId();
  return Digest(AsText(build_id.empty() ? file.bytes() : build_id)) + " ";
}

void RemoveOldPlans(const fs::path& directory) {
  const auto oldest = fs::file_time_type::clock::now() - kLongestStay;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; entry != end; entry.increment(error)) {
    if (entry->path().filename().native().starts_with(kPrefix) && entry->last_write_time(error) < oldest)
      fs::remove(entry->path(), error);
  }
}

}  // namespace

CachedPlan::CachedPlan(const std::string& module, std::string_view mode) {
  const fs::path directory = CacheDirectory();
  struct stat file{};
  struct stat planner{};
  if (directory.empty() || stat(module.c_str(), &file) != 0 || file.st_size < kSmallestCachedModule ||
      stat("/proc/self/exe", &planner) != 0) {
    return;
  }
  try {
    versions_ = VersionOf(file) + ContentOf(module) + VersionOf(planner);
  } catch (const Error&) {
    return;  // The planner is going to say why.
  }
  // Named after the path, so that a rebuilt module's plan replaces its old one.
  std::error_code ignored;
  file_ = directory /
          (std::string(kPrefix) + Digest(fs::canonical(module, ignored).native()) + "." + std::string(mode));
}

std::optional<std::string> CachedPlan::Load() const {
  // A plan holds code that the program is going to run.
  struct stat status{};
  if (file_.empty() || lstat(file_.c_str(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return std::nullopt;
  }
  try {
    const MappedFile file(file_);
    const std::string_view text = AsText(file.bytes());
    const size_t end_of_line = text.find('\n');
    const std::string_view plan = text.substr(end_of_line + 1);
    if (text.substr(0, end_of_line) == versions_ + Digest(plan)) return std::string(plan);
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Many ranks may do this at once.
void CachedPlan::Save(std::string_view plan) const {
  if (file_.empty()) return;
  std::error_code ignored;
  fs::create_directories(file_.parent_path(), ignored);
  RemoveOldPlans(file_.parent_path());
  std::string temporary = file_.native() + ".XXXXXX";
  FILE* file = fdopen(mkstemp(temporary.data()), "w");
  if (file == nullptr) return;
  std::fprintf(file, "%s%s\n", versions_.c_str(), Digest(plan).c_str());
  const bool is_written = std::fwrite(plan.data(), 1, plan.size(), file) == plan.size();
  if (std::fclose(file) != 0 || !is_written || std::rename(temporary.c_str(), file_.c_str()) != 0)
    unlink(temporary.c_str());
}

}  // namespace flip::binary
