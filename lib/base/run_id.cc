#include "base/run_id.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "base/error.h"

namespace flip {

std::string NewRunId() {
  std::array<uint64_t, 2> random{};
  if (getentropy(random.data(), sizeof random) != 0) {
    throw Error(std::string("cannot draw a run id (") + std::strerror(errno) + ")");
  }
  std::array<char, 33> digits{};
  std::snprintf(digits.data(), digits.size(), "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
  return digits.data();
}

}  // namespace flip
