// What stands out in a run. Each kind of finding is a struct of its subject and its figures;
// report/findings/wording.h puts it into words.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analysis/findings/device_findings.h"
#include "analysis/run/profile.h"
#include "analysis/trace/wait_groups.h"

namespace flip::analysis {
namespace findings {

struct Heaviest {
  std::vector<FunctionId> functions;  // By falling self time. Empty if none has any.
  uint64_t self_ns = 0;               // Of them all.
  bool first_is_clear = true;         // Its lead over the second exceeds their errors.
};

struct Imbalance {
  FunctionId function = 0;
  uint32_t rank = 0;  // The one with the most self time.
  uint64_t most_ns = 0;
  uint64_t mean_ns = 0;
};

struct MpiTime {
  double share = 0;  // Of the wall time.
  Basis basis{};
  std::string longest_call;          // Empty if none took any time.
  std::optional<double> efficiency;  // The parallel one. Empty with one thread in all.
};

struct MpiWaits {
  const Waits* waits = nullptr;
  uint64_t ns = 0;
  WaitGroup largest;
};

struct OpenMpWaits {
  uint64_t ns = 0;
  Basis basis{};
};

struct Unattributed {
  uint64_t ns = 0;
};

struct OwnOverhead {
  std::optional<double> estimate;
  std::optional<double> target;
  std::optional<uint64_t> startup_ns;  // Only if it matters.
  std::optional<double> counting;      // Only if it alone exceeds the target.
  bool is_of_wall_time = false;
};

struct CallCount {
  FunctionId most_called = 0;
  uint64_t calls = 0;
  uint64_t functions = 0;
  bool is_exact = true;
};

struct Evidence {
  double sampled_share = 0;  // Of the functions' time, wholly or partly.
  bool has_enough_samples = false;
};

}  // namespace findings

using Finding = std::variant<findings::Heaviest, findings::Imbalance, findings::MpiTime, findings::MpiWaits,
                             findings::OpenMpWaits, findings::Unattributed, findings::OwnOverhead,
                             findings::CallCount, findings::Evidence, DeviceFinding>;

// Those that exceed their error and matter to the run, in the order to show them, which starts with Heaviest.
// `waits` is null without a trace, and else must outlive the result.
std::vector<Finding> Findings(const Profile& profile, const Waits* waits);

// Where Profile::TimeIn() comes from.
Basis BasisOfTimeIn(const Profile& profile, format::Role role);

}  // namespace flip::analysis
