#include "runtime/life/processes/preload.h"

#include <spawn.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>

#include "base/settings.h"
#include "runtime/life/processes/unpreload.h"
#include "runtime/os/real_functions.h"
#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

constexpr std::string_view kLibrary = "libflip.so";
// The loader skips the empty entry, which tells FLIP's addition from the user's.
constexpr std::string_view kMark = "::";

// What to put before the value of LD_PRELOAD. Null unless this process has FLIP from there.
constinit const std::string* addition = nullptr;

bool Sets(std::string_view entry, std::string_view variable) {
  return entry.starts_with(variable) && entry.substr(variable.size()).starts_with('=');
}

template <typename Function>
int Spawn(Function* real, pid_t* child, const char* file, const posix_spawn_file_actions_t* actions,
          const posix_spawnattr_t* attributes, char* const* words, char* const* environment) {
  const auto start = [&](char* const* next) { return real(child, file, actions, attributes, words, next); };
  return HasSteppedAside() ? StartWithoutFlip(environment, start) : NextEnvironment(environment).Use(start);
}

}  // namespace

void NotePreload() {
  char* value = getenv("LD_PRELOAD");
  const std::string_view list = value != nullptr ? value : "";
  const size_t name = list.find(kLibrary);
  if (name == std::string_view::npos) return;
  const size_t begin = list.find_last_of(": ", name) + 1;
  addition = new std::string(std::string(list.substr(begin, name + kLibrary.size() - begin)).append(kMark));
  if (list.starts_with(*addition))
    std::fill(std::copy(value + addition->size(), value + list.size(), value), value + list.size(), 0);
}

NextEnvironment::NextEnvironment(char* const* given) : given_(given) {
  if (addition == nullptr) return;
  bool is_in_run = false;
  for (; given != nullptr && given[count_] != nullptr; ++count_)
    is_in_run = is_in_run || Sets(given[count_], kRunVariable);
  char* const* entry = FindPreload(given);
  if (entry != nullptr) preload_index_ = entry - given;
  const std::string_view preload = entry != nullptr ? *entry + kPreload.size() : "";
  if (preload.find(kLibrary) != std::string_view::npos) return;
  drops_flip_ = preload.empty() || !is_in_run;
  if (!drops_flip_)
    bytes_ = (count_ + 1) * sizeof(char*) + kPreload.size() + addition->size() + preload.size() + 1;
}

char* const* NextEnvironment::CopyInto(void* memory) const {
  auto** copy = static_cast<char**>(memory);
  char* text = reinterpret_cast<char*>(std::copy_n(given_, count_ + 1, copy));
  copy[preload_index_] = text;
  for (const std::string_view part :
       {kPreload, std::string_view(*addition), std::string_view(given_[preload_index_] + kPreload.size())})
    text = std::ranges::copy(part, text).out;
  *text = 0;
  return copy;
}

FLIP_EXPORT int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                            const posix_spawnattr_t* attributes, char* const* words,
                            char* const* environment) {
  return Spawn(Real().posix_spawn, child, path, actions, attributes, words, environment);
}

FLIP_EXPORT int posix_spawnp(pid_t* child, const char* file, const posix_spawn_file_actions_t* actions,
                             const posix_spawnattr_t* attributes, char* const* words,
                             char* const* environment) {
  return Spawn(Real().posix_spawnp, child, file, actions, attributes, words, environment);
}

}  // namespace flip::runtime
