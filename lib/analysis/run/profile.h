// A whole run, merged over its threads and processes. It does not depend on the order of merging.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/run/devices.h"
#include "analysis/run/figures.h"
#include "analysis/run/job.h"
#include "analysis/run/metrics.h"
#include "analysis/run/table.h"
#include "analysis/run/thread_roles.h"
#include "format/records.h"

namespace flip::analysis {

// Where a profile has its copy of a module, if it has one. That does not make it another module.
struct ModuleCopy {
  std::string path;

  bool operator==(const ModuleCopy&) const { return true; }
};

struct Module {
  std::string name;  // The last part of the path.
  std::string path;
  std::string build_id;  // Raw bytes; empty if it has none.
  uint64_t sled_functions = 0;
  ModuleCopy copy{};

  bool operator==(const Module&) const = default;
};

// The wall times of a phase's timed iterations, over all processes.
struct Iterations {
  uint64_t count = 0;  // At least 1.
  uint64_t total_ns = 0;
  uint64_t min_ns = 0;
  uint64_t max_ns = 0;

  bool operator==(const Iterations&) const = default;
};

// Regions, phases and waits are known by name, as their addresses differ between processes. They are numbered
// within this module, which has no file.
inline constexpr const char* kRegionModule = "(regions)";

// Whether it is that of a region, a phase or a wait: its symbol is plain text, and no code lies at its
// address.
inline bool IsRegion(std::optional<format::Role> role) { return role && role != format::Role::kMpi; }

struct Function {
  std::optional<uint32_t> module;  // Empty below kFirstRealFunction.
  uint32_t address = 0;
  std::string name;                  // Demangled, or MODULE+0xADDRESS.
  std::string symbol;                // Empty if it is unknown.
  std::vector<std::string> aliases;  // Other symbols at the same address.
  std::optional<format::Tier> tier;  // Empty without sleds. The least telling one, if processes differ.
  uint64_t tier_changes = 0;
  bool ran = false;  // Whether it belongs in the flat profile.
  Figures figures;
  std::optional<format::Role> role;  // Empty for the program's ordinary code.
  std::optional<Iterations> iterations;

  [[nodiscard]] bool is_region() const { return IsRegion(role); }
  // Otherwise the shortest and longest of a phase's iterations are only bounds.
  [[nodiscard]] bool has_all_iterations() const {
    return iterations && figures.calls.kind == Calls::Kind::kExact &&
           iterations->count >= figures.calls.count;
  }
  bool operator==(const Function&) const = default;
};

// Nodes are stored in preorder, so the subtree of node i is the range [i, end).
struct Node {
  FunctionId function = kRootFunction;
  NodeIndex parent = kRootNode;
  NodeIndex end = 0;
  uint16_t depth = 0;             // 0 for the root.
  bool recursive = false;         // Stands for all deeper calls, whose callees hang under the outer call.
  bool may_lack_callers = false;  // Some calls may have come from a function that its parent called.
  Figures figures;

  bool operator==(const Node&) const = default;
};

struct Stack {
  uint32_t tid = 0;
  std::vector<FunctionId> frames;  // Outermost first.
  std::string helper{};            // The name of its role, if the thread is a helper.

  auto operator<=>(const Stack&) const = default;
};

using Unrecorded = format::UnrecordedRecord;

// What a process's threads, without helpers, have made of their time.
struct ThreadUse {
  uint32_t team_threads = 0;  // The main thread and OpenMP's workers, which are there for the whole run.
  uint32_t other_threads = 0;
  uint64_t other_threads_ns = 0;  // Their lives.
  uint64_t useful_ns = 0;         // Of all: neither in MPI, nor in OpenMP's runtime, nor idle.

  auto operator<=>(const ThreadUse&) const = default;
};

// The threads that have one number and one role, one in each of so many processes.
struct NumberedThreads {
  uint32_t number = 0;
  ThreadRole role;
  uint64_t processes = 0;

  bool operator==(const NumberedThreads&) const = default;
};

struct Process {
  uint64_t start_unix_ns = 0;
  std::string host;
  uint32_t pid = 0;
  uint64_t wall_ns = 0;
  std::vector<std::string> command;
  std::string engine;
  std::string clock;
  std::optional<double> target;  // Empty if it is unlimited.
  format::Ending ending = format::Ending::kRunning;
  int signal = 0;
  std::vector<Stack> stacks;     // Of the running threads, if the process did not end.
  std::optional<uint32_t> rank;  // Its own or its ancestor's. Empty without ranks, and for a launcher.
  std::optional<format::MpiState> mpi_state;
  int32_t abort_code = 0;
  std::optional<uint64_t> max_resident_bytes;
  uint64_t mpi_setup_ns = 0;  // In MPI_Init and MPI_Finalize.
  uint64_t mpi_ns = 0;        // That, and the other calls of the thread that spent the longest in them.
  Unrecorded unrecorded{};
  uint32_t parent_pid = 0;
  bool stepped_aside = false;  // FLIP has left it for good, and does not know how it ended.
  bool has_times = true;
  ThreadUse thread_use{};
  uint64_t suspended_ns = 0;  // As by SIGSTOP, while recording was on.

  [[nodiscard]] uint64_t recorded_ns() const;  // The wall time that the functions' figures cover.
  [[nodiscard]] bool aborted() const { return mpi_state == format::MpiState::kAborted; }
  [[nodiscard]] bool complete() const {
    return !aborted() && (ending == format::Ending::kExit || ending == format::Ending::kExec);
  }
  auto operator<=>(const Process&) const = default;
};

// What the controller did in one stretch of a process's life.
struct Interval {
  uint64_t begin_ns = 0;  // Since the process started.
  uint64_t end_ns = 0;
  uint64_t recording_ns = 0;       // The part of it with recording on.
  std::optional<double> overhead;  // Estimated. Empty if the program used next to no CPU time.
  uint64_t promotions = 0;
  uint64_t demotions = 0;
  // The rest holds at its end.
  std::optional<double> target;  // Empty if it is unlimited.
  uint32_t timed = 0;            // Among the functions that have run so far.
  uint32_t counted = 0;

  bool operator==(const Interval&) const = default;
};

struct History {
  std::optional<uint32_t> rank;
  uint64_t start_unix_ns = 0;
  std::string host;
  uint32_t pid = 0;
  std::optional<double> overhead;   // Estimated, over all intervals.
  std::vector<Interval> intervals;  // From 1 to format::kMaxIntervals, each beginning where the last ends.

  bool operator==(const History&) const = default;
};

struct Warning {
  std::string message;
  uint64_t occurrences = 0;

  bool operator==(const Warning&) const = default;
};

// CPU time: FLIP's by part, and the program's own.
struct Overhead {
  uint64_t startup_ns = 0;
  uint64_t writing_ns = 0;
  uint64_t calls_ns = 0;
  uint64_t control_ns = 0;
  uint64_t sampling_ns = 0;
  uint64_t program_ns = 0;
  std::optional<uint64_t> counting_ns;  // A part of program_ns. An older profile does not know it.
  uint64_t base_ns = 0;                 // See format::OverheadBaseNs().

  // FLIP's running costs, without start-up, as a fraction of the base. Empty if that is 0.
  [[nodiscard]] std::optional<double> Estimate() const;
  [[nodiscard]] bool is_of_wall_time() const { return base_ns > program_ns; }
  // The fraction for counting, if that alone exceeds the target and matters.
  [[nodiscard]] std::optional<double> CountingBeyond(std::optional<double> target) const;
  [[nodiscard]] bool started_slowly() const { return startup_ns > base_ns / 100; }
  bool operator==(const Overhead&) const = default;
};

// The part of a run that a profile holds.
struct Scope {
  std::optional<uint32_t> rank;
  std::optional<uint32_t> thread;  // Of each process. Its first thread is 0.

  bool operator==(const Scope&) const = default;
};

struct Profile {
  Scope scope;
  Job job;
  std::vector<Process> processes;  // In order of starting; at least one.
  std::vector<Module> modules;
  std::vector<Function> functions;  // In order of module and address.
  std::vector<Node> nodes;          // Siblings come in order of falling total time.
  Figures all_time;                 // The self figures of all nodes together, with those of the root.
  MetricTotals metrics;
  DeviceUse device_use;
  std::vector<Table> tables;  // Those of services, in order of name.
  std::vector<Warning> warnings;
  std::vector<std::string> file_faults;  // Why files are left out. Each names its file.
  Overhead overhead;
  // Of the first 8 processes and the 8 others with the highest overhead, in order of rank and of starting.
  std::vector<History> histories;
  uint64_t wall_ns = 0;  // From the first start to the last end.
  uint64_t threads = 0;
  uint64_t idle_helpers = 0;                  // Among those.
  std::vector<NumberedThreads> thread_roles;  // In order of number.
  uint64_t samples = 0;
  uint64_t lost_events = 0;

  // Summed over threads. The functions' self times and the unattributed time add up to the total.
  [[nodiscard]] uint64_t total_ns() const { return nodes[kRootNode].figures.total_ns; }
  [[nodiscard]] uint64_t unattributed_ns() const { return nodes[kRootNode].figures.self_ns; }
  // What a finding is weighed against.
  [[nodiscard]] uint64_t unsuspended_ns() const {
    return total_ns() - all_time.blocked_on(format::Cause::kSuspended);
  }

  // The one that stands for the run: that of the lowest rank, else the first.
  [[nodiscard]] const Process& Leader() const;

  // The self time of all functions with this role, summed over threads.
  [[nodiscard]] uint64_t TimeIn(format::Role role) const;

  // The first process that called MPI_Abort, else that a signal ended, else that was still running; or null.
  [[nodiscard]] const Process* Unfinished() const;
  [[nodiscard]] bool complete() const {
    return Unfinished() == nullptr && job.missing.empty() && file_faults.empty();
  }

  [[nodiscard]] std::vector<std::string> NamesOf(std::span<const FunctionId> path) const;

  // MODULE+0xADDRESS, which tells namesakes apart.
  [[nodiscard]] std::string AddressName(const Function& function) const;

  bool operator==(const Profile&) const = default;
};

}  // namespace flip::analysis
