// What has changed between two runs. docs/diff.md explains how noise is told from change.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::analysis {

struct DiffOptions {
  enum class Gate : uint8_t { kAll, kCalls, kTime };

  std::optional<double> fail_above;  // A fraction. Without it nothing fails.
  Gate gate = Gate::kAll;
  std::vector<std::string> ignore;  // Patterns, as for Matches(), of functions that never fail.
  double drift = 0.3;  // How far the machine's speed strays from its usual one, either way. Below 1.
};

enum class Verdict : uint8_t {
  kUnknown,  // Calls that one of the runs has not counted.
  kSame,     // Exactly equal.
  kNoise,    // It differs by no more than two runs of one program may.
  kMore,
  kLess,
};

// "unknown", "same", "noise", "more" or "less".
const char* VerdictName(Verdict verdict);

struct CallsChange {
  Calls before;
  Calls after;
  Verdict verdict = Verdict::kUnknown;

  // A fraction. Empty unless the counts can be compared and there were calls before.
  [[nodiscard]] std::optional<double> Change() const;
};

struct TimeChange {
  uint64_t before_ns = 0;
  uint64_t after_ns = 0;
  uint64_t expected_ns = 0;        // Estimated: the time before, at the machine's speed in the second run.
  uint64_t noise_ns = 0;           // Estimated: how far chance may put the time after from that.
  Basis basis = Basis::kMeasured;  // Mixed, if the runs differ in it.
  Verdict verdict = Verdict::kSame;

  // Fractions of the expected time. Empty if that is 0.
  [[nodiscard]] std::optional<double> Change() const;
  [[nodiscard]] std::optional<double> Noise() const;
};

// All functions of one name.
struct FunctionChange {
  std::string name;
  std::optional<format::Role> role;
  bool ran_before = false;
  bool ran_after = false;
  CallsChange calls;
  TimeChange self;
  TimeChange total;
  bool calls_fail = false;
  bool time_fails = false;

  [[nodiscard]] bool fails() const { return calls_fail || time_fails; }
  [[nodiscard]] bool changed() const;  // Beyond noise, in its calls or its self time.
};

// A call path of either run.
struct PathChange {
  std::string name;
  uint32_t parent = 0;  // An earlier path.
  TimeChange total;
  Verdict calls = Verdict::kUnknown;  // Of its function.
};

struct Diff {
  // Failures come first, then other changes, each by how much time is at stake.
  std::vector<FunctionChange> functions;
  std::vector<PathChange> paths;  // The first is the root, which holds the time of the whole run.
  // Estimated: the same work's time in the second run over that in the first. Empty if too few functions
  // tell.
  std::optional<double> machine_factor;
  std::vector<std::string> notes;  // What else differs between the runs.

  [[nodiscard]] bool fails() const;
};

// The functions of both need names; see NameFunctions(). Throws Error for options out of range, and if there
// is a gate that the profiles cannot decide.
Diff Compare(const Profile& before, const Profile& after, const DiffOptions& options = {});

}  // namespace flip::analysis
