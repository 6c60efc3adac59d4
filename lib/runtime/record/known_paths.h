#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/record/trail.h"

namespace flip::runtime {

struct Timing;

// What one unwinding has found, and how to tell that another would find the same. Its checks follow it.
struct KnownPath {
  uint64_t key;
  KnownPath* next;
  Timing* timing;
  uint64_t has_checks;  // A call straight from a timed function needs none.

  [[nodiscard]] const PathCheck* checks() const { return reinterpret_cast<const PathCheck*>(this + 1); }
};

// A cache that spares one thread's timed calls the unwinding. patch/x86_64/fast_path.S reads it too. It has
// the Recorder's rules.
//
// A path that it has dropped only costs another unwinding. So it keeps few that differ only in their checks,
// and starts afresh when it is full.
class KnownPaths {
 public:
  static constexpr size_t kMaxChecks = 127;

  // Returns false if there is no memory.
  bool Init();

  // Adds a word to a key. With 64 bits, two keys of a full cache are equal once in millions of runs.
  [[nodiscard]] uint64_t Mix(uint64_t key, uint64_t word) const {
    return (key + word) * (multiplier_.load(std::memory_order_relaxed) | 1);
  }

  // `base` and `fp` are the stack pointer and the frame pointer at the entry.
  const KnownPath* Find(uint64_t key, uintptr_t base, uintptr_t fp);

  // Where the checks of the next path go. The cache may grow in step with the thread's `timings`.
  std::span<PathCheck> MakeRoom(size_t timings);
  // After MakeRoom(), with the number of checks that have been written there.
  void Add(uint64_t key, Timing* timing, size_t checks, PathCheck::Kind end = PathCheck::Kind::kEnd);

  // From any thread, once other code may lie at the same addresses. It changes all keys.
  void Forget() { multiplier_.fetch_add(2 * kFirstMultiplier, std::memory_order_relaxed); }

  // From any thread. It spoils the fast path's keys, so that every entry comes to the Recorder.
  void Divert() { multiplier_.fetch_and(~uint64_t{1}); }
  // Ends that, and returns whether it was so.
  bool TakeDiversion() {
    if (multiplier_.load(std::memory_order_relaxed) % 2 != 0) return false;
    multiplier_.fetch_or(1);
    return true;
  }

  // Of the paths that were found.
  [[nodiscard]] uint64_t checks_made() const { return checks_made_; }

 private:
  static constexpr uint64_t kFirstMultiplier = 0x9e3779b97f4a7c15;

  void UseMemory(void* memory, size_t bytes);
  [[nodiscard]] size_t bytes() const { return end_ - reinterpret_cast<std::byte*>(buckets_); }

  KnownPath** buckets_ = nullptr;
  uint64_t mask_ = 0;
  std::atomic<uint64_t> multiplier_ = kFirstMultiplier;  // Odd unless diverted.
  uint64_t checks_made_ = 0;
  std::byte* free_ = nullptr;
  std::byte* end_ = nullptr;
};

}  // namespace flip::runtime
