// What a profiler would see of the profiled runs, in the terms that its filter has.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/graph/adjacency.h"
#include "analysis/select/model/profiler.h"
#include "analysis/select/model/recording.h"

namespace flip::analysis::selection {

using UnitId = uint32_t;
using UnitSet = std::vector<bool>;

// Where namesakes differ, the first of these counts.
enum class Standing : uint8_t {
  kUncounted,   // It or a namesake has calls that are only a lower bound, or unknown.
  kLeftByJump,  // A longjmp may skip its exit, which the profiler does not survive.
  kCandidate,
  kUnnamed,
  // The profiler does not see the rest, so they are no gap in a call path.
  kOnlyIfNamed,     // Declared inline, and so hooked only if a compile-time filter names it.
  kAlwaysFiltered,  // It has hooks, but the profiler turns it away by itself.
  kDeclaredInline,
  kInSystemHeader,
  kMadeByCompiler,
  kOff,  // By the filter of FLIP's own run.
};

// Functions that a filter cannot tell apart, since they share a name.
struct Unit {
  std::string name;                    // For people.
  std::vector<std::string> symbols;    // Of the functions that ran. Sorted, like the next three.
  std::vector<std::string> spellings;  // All the symbols that an instrumenter may know them by.
  std::vector<std::string> libraries;  // The modules' names.
  std::vector<std::string> files;
  Standing standing = Standing::kCandidate;
  bool declared_inline = false;
  bool leads_to_time = false;
  uint32_t rules = 1;     // The patterns that it takes to name it.
  uint64_t calls = 0;     // Summed over the runs, like the next two.
  uint64_t doubtful = 0;  // The visits that its inlined copies may add.
  uint64_t value = 0;     // Self time, scaled so that each run counts the same.

  [[nodiscard]] bool is_seen() const { return standing <= Standing::kUnnamed; }
  [[nodiscard]] bool has_hooks() const { return standing <= Standing::kAlwaysFiltered; }
  [[nodiscard]] bool can_be_recorded() const { return standing <= Standing::kOnlyIfNamed; }
};

// Sparse, since thousands of ranks each have their own.
struct Counts {
  std::vector<UnitId> units;
  std::vector<uint64_t> counts;
};

// A thread, or a whole run: something on which the target must hold.
struct Load {
  struct Thread {
    uint32_t process = 0;
    uint32_t rank = 0;
    uint32_t number = 0;
  };

  std::optional<Thread> thread;
  double time_ns = 0;   // What its overhead is a share of.
  double startups = 1;  // How many of the profiler's start-ups fall into that time.
  Counts calls;
  Counts doubtful;
  uint64_t mpi_calls = 0;
};

struct Run {
  std::string path;
  std::vector<uint64_t> self_ns;  // By unit.
  uint64_t coverable_ns = 0;      // Spent in functions, but not in MPI or at barriers.
  double startup_functions = 0;   // Those that the profiler tries each rule on.
  std::vector<Load> loads;        // The whole run, and then its threads if there are several.
};

struct Model {
  Profiler profiler;
  std::vector<Unit> units;
  Adjacency callers;
  std::vector<Run> runs;
  double full_value = 0;  // That of a coverage of 100%.
  std::vector<std::string> warnings;
};

// `extra` are functions to have units even if they did not run. Throws Error if a profile has no CPU time to
// take a share of.
Model BuildModel(const Profiler& profiler, std::span<const Workload> workloads,
                 std::span<const GraphFunction* const> extra = {});

}  // namespace flip::analysis::selection
