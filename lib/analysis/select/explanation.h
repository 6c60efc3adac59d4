// Why a function is in a selection or not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "analysis/select/prediction.h"
#include "analysis/select/solver/selection.h"

namespace flip::analysis::selection {

struct Explanation {
  enum class Reason : uint8_t {
    kKept,
    kOwnTime,
    kCaller,  // Of `other`.
    kLeftover,
    kGivenIn,  // By the user's filter or another profiler's strategy, like the next.
    kGivenOut,
    kDropped,
    kImpossible,  // Its standing tells why.
    kBlocked,     // By its caller `other`.
    kTooCostly,
    kNotWorthwhile,  // It would fit.
  };

  // What selecting it too would lead to.
  struct Addition {
    size_t callers = 0;  // Those that would have to come with it.
    std::optional<UnitId> busiest_caller;
    RunPrediction prediction;
  };

  UnitId unit = 0;
  bool selected = false;
  Reason reason = Reason::kOwnTime;
  std::optional<UnitId> other;
  std::optional<Addition> addition;
};

// `is_given` says that the selector did not make the choice.
Explanation Explain(const Selector& selector, const Choice& choice, bool is_given,
                    std::optional<double> target, UnitId unit);

}  // namespace flip::analysis::selection
