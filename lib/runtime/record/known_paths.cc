#include "runtime/record/known_paths.h"

#include <algorithm>

#include "runtime/os/signals.h"
#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

constexpr size_t kFirstBytes = size_t{16} << 10;
constexpr size_t kGrowth = 8;
// Any thread may have so much, and one with many call paths more.
constexpr size_t kFreeBytes = size_t{1} << 20;
constexpr size_t kBytesPerTiming = 1024;
constexpr size_t kMaxBytes = size_t{64} << 20;

// What following a tail call costs. Like any number of checks, it is no return address.
constexpr size_t kTailCallChecks = 16;

constexpr size_t kBytesPerBucket = 32;
constexpr size_t kMaxPathsInBucket = 8;
constexpr size_t kMaxPathBytes = sizeof(KnownPath) + (KnownPaths::kMaxChecks + 1) * sizeof(PathCheck);

static_assert(offsetof(KnownPath, key) == FLIP_PATH_KEY && offsetof(KnownPath, next) == FLIP_PATH_NEXT &&
              offsetof(KnownPath, timing) == FLIP_PATH_TIMING &&
              offsetof(KnownPath, has_checks) == FLIP_PATH_HAS_CHECKS &&
              sizeof(KnownPath) == FLIP_PATH_CHECKS);
static_assert(offsetof(PathCheck, offset) == FLIP_CHECK_OFFSET &&
              offsetof(PathCheck, kind) == FLIP_CHECK_KIND &&
              offsetof(PathCheck, value) == FLIP_CHECK_VALUE && sizeof(PathCheck) == FLIP_CHECK_SIZE);

// The low bits of a product depend only on those of its factors, in which different stacks agree.
uint32_t Folded(uint64_t key) { return key ^ key >> 32; }

}  // namespace

bool KnownPaths::Init() {
  static_assert(offsetof(KnownPaths, buckets_) == FLIP_HOT_BUCKETS - FLIP_HOT_PATHS &&
                offsetof(KnownPaths, mask_) == FLIP_HOT_MASK - FLIP_HOT_PATHS &&
                offsetof(KnownPaths, multiplier_) == FLIP_HOT_MULTIPLIER - FLIP_HOT_PATHS &&
                offsetof(KnownPaths, checks_made_) == FLIP_HOT_CHECKS_MADE - FLIP_HOT_PATHS);
  void* memory = ReservePages(kFirstBytes);
  if (memory != nullptr) UseMemory(memory, kFirstBytes);
  return memory != nullptr;
}

const KnownPath* KnownPaths::Find(uint64_t key, uintptr_t base, uintptr_t fp) {
  for (const KnownPath* path = buckets_[Folded(key) & mask_]; path != nullptr; path = path->next) {
    if (path->key != key) continue;
    if (path->has_checks == 0) return path;
    if (const PathCheck* end = RunChecks(path->checks(), base, fp)) {
      checks_made_ += end->value;
      return path;
    }
  }
  return nullptr;
}

std::span<PathCheck> KnownPaths::MakeRoom(size_t timings) {
  if (free_ + kMaxPathBytes > end_) {
    const BlockedSignals blocked;
    const size_t wanted = kGrowth * bytes();
    const bool may_grow = wanted <= std::clamp(kBytesPerTiming * timings, kFreeBytes, kMaxBytes);
    if (void* larger = may_grow ? ReservePages(wanted) : nullptr) {
      ReleasePages(static_cast<void*>(buckets_), bytes());
      UseMemory(larger, wanted);
      PrepareForWriting(reinterpret_cast<uintptr_t>(buckets_), reinterpret_cast<uintptr_t>(free_));
    } else {
      // Volatile, or the compiler would call memset.
      for (KnownPath* volatile& bucket : std::span(buckets_, mask_ + 1)) bucket = nullptr;
      UseMemory(static_cast<void*>(buckets_), bytes());
    }
  }
  return {reinterpret_cast<PathCheck*>(free_ + sizeof(KnownPath)), kMaxChecks};
}

void KnownPaths::Add(uint64_t key, Timing* timing, size_t checks, PathCheck::Kind end) {
  KnownPath*& bucket = buckets_[Folded(key) & mask_];
  auto* path = reinterpret_cast<KnownPath*>(free_);
  const bool has_checks = checks > 0 || end != PathCheck::Kind::kEnd;
  *path = {key, bucket, timing, has_checks ? 1U : 0U};
  reinterpret_cast<PathCheck*>(path + 1)[checks] = {0, end,
                                                    end == PathCheck::Kind::kEnd ? checks : kTailCallChecks};
  free_ += sizeof(KnownPath) + (has_checks ? (checks + 1) * sizeof(PathCheck) : 0);
  // Linked last, in case a signal handler jumps out.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  bucket = path;
  for (size_t kept = 1; kept < kMaxPathsInBucket && path->next != nullptr; ++kept) path = path->next;
  path->next = nullptr;
}

void KnownPaths::UseMemory(void* memory, size_t bytes) {
  buckets_ = static_cast<KnownPath**>(memory);
  mask_ = bytes / kBytesPerBucket - 1;
  free_ = reinterpret_cast<std::byte*>(buckets_ + mask_ + 1);
  end_ = static_cast<std::byte*>(memory) + bytes;
}

}  // namespace flip::runtime
