// Keeps libflip.so out of the programs that this one starts. It uses neither the heap nor a lock.
#pragma once

#include <alloca.h>

#include <algorithm>
#include <cstring>
#include <string_view>

namespace flip::runtime {

inline constexpr std::string_view kPreload = "LD_PRELOAD=";

// The place of LD_PRELOAD in `environment`, which may be null; null if it has none. Of several, the loader
// takes the last.
char* const* FindPreload(char* const* environment);

// `out` must have room for all of `variable`.
void CopyPreloadWithoutFlip(const char* variable, char* out);

// Returns `start` of an environment like the given one.
template <typename Start>
int StartWithoutFlip(char* const* environment, Start start) {
  char* const* preload = FindPreload(environment);
  if (preload == nullptr) return start(environment);
  size_t count = 1;
  while (environment[count - 1] != nullptr) ++count;
  auto** copy = static_cast<char**>(alloca(count * sizeof(char*)));
  std::copy_n(environment, count, copy);
  copy[preload - environment] = static_cast<char*>(alloca(std::strlen(*preload) + 1));
  CopyPreloadWithoutFlip(*preload, copy[preload - environment]);
  return start(copy);
}

// These change `environ`, which system() and its like pass on without an interposer.
void TakeFlipOutOfEnvironment();
void PutFlipBackIntoEnvironment();

}  // namespace flip::runtime
