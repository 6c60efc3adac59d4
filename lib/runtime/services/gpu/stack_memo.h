#pragma once

#include <array>
#include <cstdint>

#include "runtime/record/recorder.h"

namespace flip::runtime::gpu {

struct Site;

// Remembers which site a stack has led to. To compare its return addresses is ten times cheaper than to
// unwind it. All zeros is its initial state.
class StackMemo {
 public:
  // `key` must cover the stack pointer, and all else that the site depends on.
  [[nodiscard]] Site* Find(uint64_t key) const;
  // With the recorder acquired.
  void Remember(uint64_t key, const Recorder& recorder, const Registers& caller, Site& site);

 private:
  struct Word {
    const uintptr_t* address;
    uintptr_t value;
  };

  struct Entry {
    uint64_t key;
    Site* site;
    uint32_t first_word;
    uint32_t words;
  };

  // One kernel may be launched along many paths of the same depth.
  static constexpr size_t kWays = 32;
  static constexpr size_t kSets = 4096;

  uint32_t used_words_;
  uint32_t evictions_;
  std::array<Entry, kSets + kWays> entries_;
  std::array<Word, size_t{1} << 17> words_;
};

}  // namespace flip::runtime::gpu
