// Writes sleds and stubs into memory at every alignment, and runs them.

#include "runtime/patch/x86_64/sled_code.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "runtime/arch/cpu.h"
#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {
namespace {

using enum format::Tier;
using enum SledKind;

constexpr FunctionId kFunction = 7;
constexpr size_t kBlockBytes = 16;
constexpr size_t kMemoryBytes = 1 << 16;
constexpr std::array<uint8_t, kSledBytes> kIdleLlvmSled = {0xeb, 9, 0x66, 0x0f, 0x1f, 0x84, 0, 0, 2, 0, 0};

uint8_t* At(uintptr_t address) { return reinterpret_cast<uint8_t*>(address); }

uintptr_t TargetOfJump(uintptr_t jump) {
  EXPECT_EQ(*At(jump), 0xe9);
  int32_t distance = 0;
  std::memcpy(&distance, At(jump + 1), sizeof distance);
  return jump + 5 + distance;
}

// The parameter is the sled's offset in its block.
class SledCodeTest : public testing::TestWithParam<size_t> {
 protected:
  void SetUp() override {
    ASSERT_NE(memory_, MAP_FAILED);
    std::memset(memory_, 0xc3, kMemoryBytes);
    SetSledBase(reinterpret_cast<uintptr_t>(counts_.data()) - ThreadState::kCallsOffset);
  }

  void TearDown() override { munmap(memory_, kMemoryBytes); }

  // Returns the stub.
  uintptr_t Install(const SledSite& site, const std::array<uint8_t, kSledBytes>& idle) {
    std::ranges::copy(idle, At(site.address));
    const uintptr_t stub = stubs_.Add(site);
    WriteSled(site.address, EncodeSled(site, kCounted, stub));
    return stub;
  }

  // Returns follow the sled, so it is a whole function.
  uint64_t CountOfOneCall(const SledSite& site) {
    counts_[kFunction] = 0;
    reinterpret_cast<void (*)()>(site.address)();
    return counts_[kFunction];
  }

  [[nodiscard]] SledSite Site(SledKind kind) const {
    return {begin_ + kBlockBytes + GetParam(), kind, kFunction};
  }

  void* memory_ =
      mmap(nullptr, kMemoryBytes, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  uintptr_t begin_ = reinterpret_cast<uintptr_t>(memory_);
  StubWriter stubs_{{begin_ + 4096, begin_ + kMemoryBytes}, /*use_fast_path=*/true};
  std::array<uint64_t, kFunction + 1> counts_{};
};

TEST_P(SledCodeTest, TiersDifferOnlyInAHeadThatLiesInOneBlock) {
  for (const SledKind kind : {kEntry, kExit, kTailExit}) {
    const SledSite site = Site(kind);
    // Stubs come at every distance, and a narrow entry can change only the distance's first byte.
    for (int earlier = 0; earlier < 8; ++earlier) {
      const uintptr_t stub = stubs_.Add(site);
      const SledCode timed = EncodeSled(site, kTimed, stub);
      EXPECT_LE(GetParam() + timed.head, kBlockBytes);
      for (const Tier tier : {kCounted, kOff}) {
        const SledCode other = EncodeSled(site, tier, stub);
        EXPECT_EQ(other.head, timed.head);
        EXPECT_TRUE(std::equal(timed.bytes.begin() + timed.head, timed.bytes.end(),
                               other.bytes.begin() + timed.head));
      }
    }
  }
}

TEST_P(SledCodeTest, AnEntryCountsOrDoesNothingOrJumpsToItsStubAndLeavesItsNeighboursAlone) {
  const SledSite site = Site(kEntry);
  for (const auto& idle : {kIdleLlvmSled, kIdleGccSled}) {
    const uintptr_t stub = Install(site, idle);
    EXPECT_EQ(CountOfOneCall(site), 1);
    SwapHead(site.address, EncodeSled(site, kTimed, stub));
    EXPECT_EQ(TargetOfJump(site.address), stub);
    SwapHead(site.address, EncodeSled(site, kOff, stub));
    EXPECT_EQ(CountOfOneCall(site), 0);
    SwapHead(site.address, EncodeSled(site, kCounted, stub));
    EXPECT_EQ(CountOfOneCall(site), 1);
  }
  EXPECT_EQ(std::count(At(begin_), At(site.address), 0xc3), site.address - begin_);
  EXPECT_EQ(std::count(At(site.address + kSledBytes), At(site.address + kSledBytes + 16), 0xc3), 16);
}

TEST_P(SledCodeTest, AnExitJumpsToItsStubOnlyWhileTimed) {
  for (const SledKind kind : {kExit, kTailExit}) {
    const SledSite site = Site(kind);
    std::array<uint8_t, kSledBytes> idle = kIdleGccSled;
    if (kind == kExit) idle[0] = 0xc3;
    const uintptr_t stub = Install(site, idle);
    EXPECT_EQ(*At(site.address) == 0xc3, kind == kExit);
    EXPECT_EQ(CountOfOneCall(site), 0);
    SwapHead(site.address, EncodeSled(site, kTimed, stub));
    EXPECT_EQ(TargetOfJump(site.address), stub);
  }
}

TEST_P(SledCodeTest, OnlyAnIdleSledWithRoomForItsHeadIsPatchable) {
  const SledSite site = Site(kEntry);
  EXPECT_FALSE(IsPatchable(site));
  std::ranges::copy(kIdleLlvmSled, At(site.address));
  EXPECT_TRUE(IsPatchable(site));
  const SledSite last = {begin_ + 4 * kBlockBytes - 1, kEntry, kFunction};
  std::ranges::copy(kIdleLlvmSled, At(last.address));
  EXPECT_FALSE(IsPatchable(last));
}

INSTANTIATE_TEST_SUITE_P(Offsets, SledCodeTest, testing::Values(0, 5, 11, 12, 13, 14));

}  // namespace
}  // namespace flip::runtime
