#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/text.h"

namespace flip::fuzz {

inline void Require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", property);
  std::abort();
}

inline void RequireMessage(std::string_view message) {
  Require(message.find("input") != std::string_view::npos, "a message names the file");
  Require(Printable(message) == message, "a message is one printable line");
}

}  // namespace flip::fuzz
