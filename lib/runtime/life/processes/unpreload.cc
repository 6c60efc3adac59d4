#include "runtime/life/processes/unpreload.h"

#include <unistd.h>

#include <utility>

#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

constinit char* original = nullptr;
constinit char* replacement = nullptr;

}  // namespace

char* const* FindPreload(char* const* environment) {
  char* const* last = nullptr;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (std::string_view(*environment).starts_with(kPreload)) last = environment;
  }
  return last;
}

void CopyPreloadWithoutFlip(const char* variable, char* out) {
  out = std::ranges::copy(kPreload, out).out;
  for (std::string_view rest = variable + kPreload.size(); !rest.empty();) {
    const std::string_view library = rest.substr(0, rest.find_first_of(": "));
    const std::string_view with_separator = rest.substr(0, library.size() + 1);
    if (library.substr(library.rfind('/') + 1) != "libflip.so")
      out = std::ranges::copy(with_separator, out).out;
    rest.remove_prefix(with_separator.size());
  }
  *out = 0;
}

void TakeFlipOutOfEnvironment() {
  auto** entry = const_cast<char**>(FindPreload(environ));
  if (entry == nullptr || (replacement = ReserveArray<char>(std::strlen(*entry) + 1)) == nullptr) return;
  CopyPreloadWithoutFlip(*entry, replacement);
  original = std::exchange(*entry, replacement);
}

void PutFlipBackIntoEnvironment() {
  auto** entry = const_cast<char**>(FindPreload(environ));
  if (entry != nullptr && *entry == replacement) *entry = original;
}

}  // namespace flip::runtime
