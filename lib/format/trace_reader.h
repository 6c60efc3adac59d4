// Reads trace files. Everything that it returns has been validated, so indices can be used unchecked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/device_records.h"
#include "format/records.h"
#include "format/trace_events.h"

namespace flip::format {

// The members of a communicator, as ranks of MPI_COMM_WORLD or kNoRank.
class RankGroup {
 public:
  void Append(int32_t first, int32_t stride, uint32_t count);
  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] int32_t operator[](uint32_t rank) const;

 private:
  struct Run {
    uint32_t start;
    int32_t first;
    int32_t stride;
  };

  std::vector<Run> runs_;
  uint32_t size_ = 0;
};

struct Communicator {
  uint64_t id = 0;    // The same on all its ranks, and on both sides of an inter-communicator.
  uint32_t rank = 0;  // Of this process, in `group`.
  RankGroup group;
  RankGroup remote_group;  // Empty unless it is an inter-communicator.
};

struct Event {
  EventKind kind{};
  // Since 1970, on the job's common clock, and never less than that of the thread's previous event. For an
  // MPI event it is when MPI returned, just before the call's kLeave.
  uint64_t time_ns = 0;
  // The call that is entered or left, or the MPI call that an MPI event belongs to.
  uint32_t node = 0;
  uint64_t call_begin_ns = 0;
  // Neither of these is a new call. They are set for a kEnter and its kLeave.
  bool is_team = false;      // The thread's part in an OpenMP parallel region, which was opened at `node`.
  bool is_resumed = false;   // It goes on after a break, since a region and a call did not nest.
  bool is_cut = false;       // kLeave: the real end lies in a loss, or after the end of the trace.
  uint32_t tid = 0;          // kThread
  uint64_t lost_events = 0;  // kLossEnd
  MpiEvent mpi;              // If IsMpiEvent(kind).
  int32_t world_peer = kNoRank;  // `mpi.peer` as a rank of MPI_COMM_WORLD. kOwnRoot gives the process's own.
};

struct TraceThread {
  uint32_t tid = 0;  // Of the first thread; kThread events tell of later ones.
  // Its call tree, as in the process file, but perhaps with functions that are newer than the last snapshot.
  std::vector<NodeRecord> nodes;
};

// How far this process's clock was from that of rank 0.
struct ClockOffset {
  uint64_t local_ns = 0;
  int64_t offset_ns = 0;
  uint64_t error_ns = 0;  // The true offset is no further away than this.
};

// A kernel, copy or fill whose time was recorded. The times are on the clock of the events.
struct DeviceSpan {
  uint64_t launch_ns = 0;
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;  // Never less than `begin_ns`.
  uint64_t bytes = 0;
  std::string_view name;  // It lives as long as the file.
  uint32_t device = 0;    // As in the process file, but perhaps newer than the last snapshot.
  uint32_t stream = 0;
  uint32_t tid = 0;  // Of the thread that launched it.
  WorkKind kind{};
};

enum class TraceStop : uint32_t { kNone, kLimit };

struct TraceSummary {
  std::vector<TraceThread> threads;  // In the order of their first events.
  std::vector<Communicator> communicators;
  // From MPI_Init and MPI_Finalize. Without any, times rest on the host's time of day.
  std::vector<ClockOffset> offsets;
  uint64_t begin_ns = 0;  // No event is earlier.
  uint64_t end_ns = 0;    // Of the last flush. An event may be slightly later.
  TraceStop stop = TraceStop::kNone;
  uint64_t untimed_mpi_events = 0;  // Left out because their calls were only counted.
  bool ends_early = false;          // The file ends within a chunk, as after a kill.
  bool is_damaged = false;          // A chunk has the wrong checksum. It and all later ones are left out.
};

// The trace that belongs to a process file, if there is one.
std::optional<std::string> FindTraceFile(const std::string& process_file);

// It maps the file, and holds no descriptor. Throws Error, which names the file.
class TraceFile {
 public:
  // `modules` is their number in the process file. Nodes in later ones become FunctionKey::kUnknownCode.
  TraceFile(const std::string& path, size_t modules);
  // `bytes` must outlive it.
  TraceFile(std::span<const std::byte> bytes, const std::string& path, size_t modules);
  TraceFile(TraceFile&&) noexcept;
  TraceFile& operator=(TraceFile&&) noexcept;
  ~TraceFile();

  [[nodiscard]] const TraceSummary& summary() const;
  // In order of their beginnings.
  [[nodiscard]] std::vector<DeviceSpan> DeviceSpans() const;

 private:
  friend class EventCursor;
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

// Gives one thread's events in order. Each kEnter has its kLeave, and they nest. `file` may move meanwhile.
class EventCursor {
 public:
  EventCursor(const TraceFile& file, size_t thread);
  EventCursor(EventCursor&&) noexcept;
  EventCursor& operator=(EventCursor&&) noexcept;
  ~EventCursor();

  // Null at the end. It is valid until the next call. Throws Error.
  const Event* Next();

 private:
  class Decoder;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace flip::format
