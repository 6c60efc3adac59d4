#pragma once

#include <array>
#include <cstddef>

#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {

// The functions that have never run on this thread, and that the running ones call, directly or through each
// other. The nearest to the outermost function come first. A program's next phase is among them: it may be
// called only once, and that call is timed from its start or not at all.
//
// It finds the direct calls in FLIP's mapping of each file, and uses no heap.
class NextCalls {
 public:
  // On `thread`, with its recorder acquired and under the patcher's mutex.
  explicit NextCalls(ThreadState& thread);

  [[nodiscard]] bool Contains(FunctionId function) const;

 private:
  // Each may turn hot, at the cost of one more demotion.
  static constexpr size_t kMaxFunctions = 32;

  void AddAllBelow(FunctionId running);
  void AddCalleesOf(FunctionId caller);

  const uint64_t* calls_;
  std::array<FunctionId, kMaxFunctions> functions_{};
  size_t size_ = 0;
};

}  // namespace flip::runtime
