#include "runtime/life/processes/unpreload.h"

#include <gtest/gtest.h>

#include <array>
#include <string>

namespace flip::runtime {
namespace {

TEST(StartWithoutFlip, CleansTheEntryThatTheLoaderTakes) {
  std::string first = "LD_PRELOAD=a.so";
  std::string last = "LD_PRELOAD=/lib/libflip.so:b.so";
  const std::array<char*, 3> environment = {first.data(), last.data(), nullptr};
  std::string passed;
  StartWithoutFlip(environment.data(), [&](char* const* next) {
    passed = std::string(next[0]) + " " + next[1];
    return 0;
  });
  EXPECT_EQ(passed, "LD_PRELOAD=a.so LD_PRELOAD=b.so");
}

}  // namespace
}  // namespace flip::runtime
