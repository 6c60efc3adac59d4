#pragma once

#include <cstdint>
#include <vector>

#include "analysis/run/merge/local_functions.h"
#include "analysis/run/merge/thread_tree.h"
#include "format/reader.h"

namespace flip::analysis {

// Adds up threads by function. Its work follows their size, and not the number of functions in the run.
class FunctionSums {
 public:
  void Add(const format::Thread& thread, const ThreadTree& tree, LocalFunctions& functions);

  // The functions that ran, in no order, and starts again.
  std::vector<LocalFigures> Take();

 private:
  struct Sum {
    LocalFigures figures;
    uint64_t timed_calls = 0;
  };

  Sum& SumOf(FunctionId id);

  std::vector<Sum> sums_;
  std::vector<uint32_t> slots_;  // By function: one more than its index in sums_, or 0.
};

}  // namespace flip::analysis
