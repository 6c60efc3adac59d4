// The records of a process file. docs/format.md is the specification.
#pragma once

#include <array>
#include <compare>
#include <cstdint>

namespace flip::format {

inline constexpr std::array<char, 8> kMagic = {'F', 'L', 'I', 'P', 'P', 'R', 'O', 'F'};
inline constexpr uint32_t kVersion = 1;

// A profile directory holds the run's id in kRunFile, and one file ending in kProcessSuffix per process.
inline constexpr const char* kRunFile = "flip-run";
inline constexpr const char* kProcessSuffix = ".process";

// A function's identity: the module's index in the high half, its link-time address in the low half.
enum class FunctionKey : uint64_t {
  kRoot = ~uint64_t{0},
  kUnknownCallers = ~uint64_t{1},  // Stands for the frames that the unwinder could not reach.
  kUnknownCode = ~uint64_t{2},     // Code in no module, such as a JIT compiler's.
};

constexpr FunctionKey MakeFunctionKey(uint32_t module, uint32_t address) {
  return FunctionKey{uint64_t{module} << 32 | address};
}
constexpr uint32_t ModuleOf(FunctionKey key) { return static_cast<uint64_t>(key) >> 32; }
constexpr uint32_t AddressOf(FunctionKey key) { return static_cast<uint32_t>(key); }
constexpr bool IsMarker(FunctionKey key) { return key >= FunctionKey::kUnknownCode; }

enum class Tier : uint8_t {
  kOff,
  kCounted,
  kTimed,
  kSampled,  // Unpatched by an engine that could not afford to count it.
};

enum class Ending : uint32_t { kRunning, kExit, kExec, kSignal };

enum class Tag : uint32_t {
  kProcess = 1,
  kModule,
  kFunction,
  kSymbol,
  kWarning,
  kThread,
  kNode,
  kTiming,
  kSample,
  kCount,
  kStackFrame,
  kEnd,
  kRank,
  kUsage,
  kRole,
  kPhase,
  kMpi,
  kTraffic,
  kPeer,
  kMetric,
  kMetricValue,
  kInterval,
  kUnrecorded,
  kTable,
  kColumn,
  kRow,
  kTailJump,  // These two are in tail_records.h.
  kTailNode,
  kStates = 30,  // These two are in state_records.h.
  kBlocked,
  kPace = 34,
  kMetricSampling = 37,  // These three are in metric_records.h.
  kMetricSample,
  kMetricVariance,
  kCallSite = 40,  // These two are in address_records.h.
  kAddress,
  kOrigin = 44,
  kRestraint,
  kDevice = 48,  // These four are in device_records.h.
  kDeviceWork,
  kDeviceIdle,
  kDeviceLoss,
};

struct FileHeader {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kVersion;
  uint32_t reserved = 0;
};

// `size` bytes follow: one of the structs below, then its strings, each a uint32_t length and that many
// bytes.
struct RecordHeader {
  Tag tag;
  uint32_t size;
};

// First in the file. Strings: host, program path, command line (words separated by NUL), engine, clock.
struct ProcessRecord {
  static constexpr Tag kTag = Tag::kProcess;
  uint32_t pid;
  uint32_t parent_pid;
  uint64_t start_unix_ns;
  uint64_t wall_ns;
  double target;  // A fraction; negative for none.
  Ending ending;
  int32_t signal;  // With Ending::kSignal.
  double timed_call_ns;
  uint64_t startup_ns;  // FLIP's start-up, and its patching of plug-ins.
  uint64_t writing_ns;  // CPU time of the snapshots so far.
};

// Numbered from 0 in file order. Strings: path, build id (raw bytes).
struct ModuleRecord {
  static constexpr Tag kTag = Tag::kModule;
  uint64_t sled_functions;
};

// One for each function with sleds that the file mentions. A function without this record has no sleds.
struct FunctionRecord {
  static constexpr Tag kTag = Tag::kFunction;
  FunctionKey function;
  uint32_t tier_changes;
  Tier tier;
  uint8_t calls_are_lower_bound;
  uint16_t reserved;
};

// A function has none if its module is stripped, and several if it has aliases. Strings: the linker's name.
struct SymbolRecord {
  static constexpr Tag kTag = Tag::kSymbol;
  FunctionKey function;
  uint32_t global;
  uint32_t has_no_size;  // A function without code has the address of the next one.
};

// Something that FLIP had to give up. Strings: the message.
struct WarningRecord {
  static constexpr Tag kTag = Tag::kWarning;
  uint64_t occurrences;
};

// Owns the node, timing, sample, count and stack records up to the next thread. A thread that starts after
// another has ended may continue its record.
struct ThreadRecord {
  static constexpr Tag kTag = Tag::kThread;
  uint32_t tid;      // Of the latest thread.
  uint32_t running;  // Whether that thread was alive when the file was written.
  uint64_t threads;
  uint64_t cpu_ns;       // Without start-up, but with FLIP's share, which the next three split up.
  uint64_t calls_ns;     // Estimated: calls times their calibrated cost.
  uint64_t control_ns;   // Growing the tree, planning and patching.
  uint64_t sampling_ns;  // Taking samples.
  uint64_t lost_events;  // Timed calls that were counted, but found the recorder busy or full.
};

// Belongs to a thread. All three are parts of its CPU time.
struct PaceRecord {
  static constexpr Tag kTag = Tag::kPace;
  uint64_t counting_ns;  // Estimated: the increments in sleds. Timings still hold that time.
  uint64_t checked_ns;   // With samples at random moments, or with such checks of the tick's.
  uint64_t in_step_ns;   // Left to the tick, although that was found to be in step with the thread.
};

// A node of the call tree. Numbered from 0, the root, in file order; a parent comes before its children.
struct NodeRecord {
  static constexpr Tag kTag = Tag::kNode;
  FunctionKey function;
  uint32_t parent;
  uint32_t recursive;  // A leaf that stands for all deeper calls: its callees hang under the outer call.
};

// Timed calls. Numbered from 0, which is the time outside any timed call and has the root as its node.
// Several timings may share a node.
struct TimingRecord {
  static constexpr Tag kTag = Tag::kTiming;
  uint32_t node;
  uint32_t reserved;
  uint64_t calls;
  int64_t self_ns;  // Wall time as the innermost timed call, less FLIP's cost, which can make it negative.
};

// Where the thread really was while `timing` was its innermost timed call.
struct SampleRecord {
  static constexpr Tag kTag = Tag::kSample;
  uint32_t timing;
  uint32_t node;
  uint64_t samples;
  uint64_t weight_ns;        // The time that these samples stand for; it leaves out time spent blocked.
  uint64_t cpu_ns;           // The part of that in which the thread had a core.
  uint64_t squares_us2 = 0;  // The sum of the squares of their weights. An older FLIP did not write it.
};

// All calls, in any tier.
struct CountRecord {
  static constexpr Tag kTag = Tag::kCount;
  FunctionKey function;
  uint64_t calls;
};

// Where a running thread was when the file was written, outermost frame first.
struct StackFrameRecord {
  static constexpr Tag kTag = Tag::kStackFrame;
  FunctionKey function;
};

// Who started the thread: the module that holds its start routine.
struct OriginRecord {
  static constexpr Tag kTag = Tag::kOrigin;
  uint32_t module;
  uint32_t reserved;
};

// The records from here to MetricRecord belong to the process, wherever they stand.

// What FLIP has refrained from, so as not to harm the program.
struct RestraintRecord {
  static constexpr Tag kTag = Tag::kRestraint;
  uint32_t stepped_aside;  // For good: the process went on without FLIP.
  uint32_t has_no_times;   // It only counted, as under Valgrind.
};

// What the launcher's environment says. A child of a rank repeats its parent's.
struct RankRecord {
  static constexpr Tag kTag = Tag::kRank;
  uint32_t rank;
  uint32_t ranks;  // 0 if the launcher does not tell.
};

// What getrusage() says of the process.
struct UsageRecord {
  static constexpr Tag kTag = Tag::kUsage;
  uint64_t user_ns;
  uint64_t system_ns;
  uint64_t max_resident_bytes;
  uint64_t minor_faults;
  uint64_t major_faults;
  uint64_t block_reads;
  uint64_t block_writes;
  uint64_t voluntary_switches;
  uint64_t involuntary_switches;

  bool operator==(const UsageRecord&) const = default;
};

enum class Role : uint32_t {
  kRegion = 1,  // Named through the API. Its symbol is the user's text.
  kPhase,       // The same, with a PhaseRecord.
  kMpi,         // A wrapper of an MPI function, in any binding.
  kWaiting,     // A thread's wait at an OpenMP barrier.
};

// The symbol of the wait between parallel regions, which only OpenMP's workers have.
inline constexpr const char* kOpenMpIdle = "(OpenMP idle)";

// For a function that is more than a piece of the program's code.
struct RoleRecord {
  static constexpr Tag kTag = Tag::kRole;
  FunctionKey function;
  Role role;
  uint32_t reserved;
};

// The wall times of a phase's iterations, of those that were timed.
struct PhaseRecord {
  static constexpr Tag kTag = Tag::kPhase;
  FunctionKey function;
  uint64_t iterations;
  uint64_t total_ns;
  uint64_t min_ns;
  uint64_t max_ns;
};

enum class MpiState : uint32_t { kInitialized = 1, kFinalized, kAborted };

// What MPI itself says, from MPI_Init on. It overrides the RankRecord. Strings: the library's name and
// version.
struct MpiRecord {
  static constexpr Tag kTag = Tag::kMpi;
  uint32_t rank;
  uint32_t ranks;
  MpiState state;
  int32_t abort_code;
};

// The calls of one MPI function whose size has one bit width: 0 for none, 1 for 1 byte, 2 for 2 to 3, and so
// on. A call's size is the larger of what it sends and receives. Repeats add up. Strings: the name in C.
struct TrafficRecord {
  static constexpr Tag kTag = Tag::kTraffic;
  uint32_t size_bits;
  uint32_t reserved;
  uint64_t calls;
  uint64_t bytes_sent;  // Or written, or put.
  uint64_t bytes_received;
};

// Point-to-point and one-sided messages to one rank of MPI_COMM_WORLD. Repeats add up.
struct PeerRecord {
  static constexpr Tag kTag = Tag::kPeer;
  uint32_t rank;
  uint32_t reserved;
  uint64_t messages;
  uint64_t bytes;
};

// What the controller did in one stretch of the run. Each begins where the one before ends.
struct IntervalRecord {
  static constexpr Tag kTag = Tag::kInterval;
  uint64_t wall_ns;
  uint64_t recording_ns;  // The part of that with recording on.
  uint64_t program_ns;    // CPU time, without FLIP's.
  uint64_t flip_ns;       // Estimated, without start-up.
  uint64_t promotions;
  uint64_t demotions;
  // The rest holds at its end.
  double target;   // A fraction; negative for none.
  uint32_t timed;  // Among the functions that have run so far.
  uint32_t counted;
};

// The wall time that the process's figures leave out. The three parts do not overlap.
struct UnrecordedRecord {
  static constexpr Tag kTag = Tag::kUnrecorded;
  uint64_t reset_ns;    // From the start to the latest reset.
  uint64_t paused_ns;   // After `flip ctl off`, so that calls went uncounted.
  uint64_t stopped_ns;  // Between flip_stop() and flip_start().

  auto operator<=>(const UnrecordedRecord&) const = default;
};

enum class MetricState : uint32_t { kCounted, kMultiplexed, kUnavailable };

// One for each event that was asked for, numbered from 0 in file order and before the first thread. Strings:
// the name, the unit, and why it is unavailable.
struct MetricRecord {
  static constexpr Tag kTag = Tag::kMetric;
  MetricState state;
  uint32_t whole_socket;  // All threads and processes of the host see the same count, as with energy.
};

// Belongs to a thread: what a metric counted while `timing` was its innermost timed call.
struct MetricValueRecord {
  static constexpr Tag kTag = Tag::kMetricValue;
  uint32_t timing;
  uint32_t metric;
  int64_t value;
};

// What tells the rows of a table apart. The higher bits are kept for line, file and kernel.
enum TableKey : uint8_t { kByFunction = 1, kByPath = 2, kByRank = 4 };
enum class Unit : uint8_t { kCount, kBytes, kNanoseconds };
enum class Merge : uint8_t { kSum, kMin, kMax };  // How rows with the same key become one.
enum class Label : uint8_t { kMeasured, kSampled, kEstimated };

// A service's figures: see table.h. It owns the column records that follow, and then the row records up to
// the next table. Strings: the name, the title.
struct TableRecord {
  static constexpr Tag kTag = Tag::kTable;
  uint32_t keys;  // A set of TableKey.
  uint32_t reserved;
};

// Strings: the name.
struct ColumnRecord {
  static constexpr Tag kTag = Tag::kColumn;
  Unit unit;
  Merge merge;
  Label label;
  uint8_t reserved;
};

// Strings: a uint64_t for each column; the FunctionKeys of the path, outermost first.
struct RowRecord {
  static constexpr Tag kTag = Tag::kRow;
  FunctionKey function;
};

// Last in the file.
struct EndRecord {
  static constexpr Tag kTag = Tag::kEnd;
  uint64_t checksum;  // XXH64, seed 0, of every byte before this record's header.
};

// The runtime stays within these, and the reader refuses a file that does not.
inline constexpr uint32_t kMaxNodes = 1U << 22;  // In each thread; the same for timings and samples.
inline constexpr uint32_t kMaxDepth = 1024;      // Of a node below the root, and of a stack.
inline constexpr uint32_t kMaxIntervals = 128;
inline constexpr uint32_t kMaxColumns = 64;
inline constexpr uint32_t kMaxStringBytes = 1U << 20;

}  // namespace flip::format
