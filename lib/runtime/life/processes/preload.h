// Keeps libflip.so in programs that are given an LD_PRELOAD of their own, as by `env LD_PRELOAD=...`.
// An environment without LD_PRELOAD, or without FLIP_RUN, is taken to mean that FLIP should stay out.
#pragma once

#include <alloca.h>

#include <cstddef>

namespace flip::runtime {

// Call once at start-up. It takes out of LD_PRELOAD what was added, so the program sees what it was given.
void NotePreload();

// The environment for a new program. It uses no heap, since this may be the child of a vfork.
class NextEnvironment {
 public:
  explicit NextEnvironment(char* const* given);

  // Whether this process got libflip.so through LD_PRELOAD, and the next will not.
  [[nodiscard]] bool drops_flip() const { return drops_flip_; }

  // Returns `start(environment)`.
  template <typename Start>
  int Use(Start start) const {
    return start(bytes_ == 0 ? given_ : CopyInto(alloca(bytes_)));
  }

 private:
  char* const* CopyInto(void* memory) const;

  char* const* given_;
  size_t count_ = 0;
  size_t preload_index_ = 0;
  size_t bytes_ = 0;  // Of the copy; 0 if none is needed.
  bool drops_flip_ = false;
};

}  // namespace flip::runtime
