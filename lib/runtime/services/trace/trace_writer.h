#pragma once

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "format/trace_records.h"
#include "runtime/os/bare_thread.h"
#include "runtime/output/snapshot.h"
#include "runtime/services/trace/stream.h"

namespace flip::runtime {

// The clock that a trace's cycles are tied to.
uint64_t TraceClockNs();

// Appends the threads' streams to this process's trace file, on a bare thread of its own.
class TraceWriter final : BareThread::Job {
 public:
  // It is large, so it belongs in fresh pages.
  TraceWriter(const Snapshot& snapshot, uint64_t limit_bytes);

  // Opens the streams. Signals must be blocked. Returns false if there can be no thread.
  bool Start();
  // Around a change of the process's rights: see BareThread. The first returns as that does.
  long StartThread();
  void EndThread() { thread_.End(); }  // It writes what there is, and so creates the file while it can.
  void CloseInChild() { file_.Close(); }

  // Writes all that has happened so far, and waits for that. Usable from any context.
  void Flush();

  // For a chunk that belongs to no thread; not from a signal handler. Returns false if there is no room.
  bool AddChunk(format::ChunkTag tag, std::initializer_list<std::span<const std::byte>> parts);

  // One caller at a time.
  void NoteUntimedMpiEvent() {
    untimed_mpi_events_.store(untimed_mpi_events() + 1, std::memory_order_relaxed);
  }
  [[nodiscard]] uint64_t untimed_mpi_events() const {
    return untimed_mpi_events_.load(std::memory_order_relaxed);
  }

  [[nodiscard]] int64_t epoch_ns() const { return begin_.epoch_ns; }
  [[nodiscard]] const RunDirectory& directory() const { return snapshot_.directory(); }

 private:
  enum class State : uint8_t { kNoFile, kWriting, kAtLimit, kFailed };

  struct Chunk {
    format::ChunkHeader header;
    std::array<std::byte, sizeof(format::StreamHeader) + Ring::kBytes> body;
  };

  void Run() override;
  void Wake() override { WakeTraceWriter(); }
  void WriteStreams(size_t least_bytes, bool needs_mark);
  void CreateFile();
  void WriteMark();
  void WriteLooseChunks();
  void WriteStream(TraceStream& stream);
  void WriteNodes(TraceStream& stream);
  std::span<std::byte> BeginStreamChunk(TraceStream& stream);
  [[nodiscard]] uint64_t RoomOnDisk(size_t size);
  void WriteWithinLimit(format::ChunkTag tag, size_t size);
  template <typename Fields>
  void WriteFields(format::ChunkTag tag, const Fields& fields);
  void Write(format::ChunkTag tag, size_t size);
  void Check(long result);
  void Stop(long result);

  const Snapshot& snapshot_;
  uint64_t limit_bytes_;
  format::BeginChunk begin_{};
  State state_ = State::kNoFile;
  KeptFile file_;
  BareThread thread_;
  uint64_t written_bytes_ = 0;
  uint64_t granted_bytes_ = 0;  // The size up to which the disk need not be asked again.
  uint32_t streams_ = 0;
  uint64_t billed_cpu_ns_ = 0;
  std::atomic<uint64_t> untimed_mpi_events_ = 0;
  std::atomic<uint32_t> requested_ = 0;
  std::atomic<uint32_t> served_ = 0;
  Mutex adding_;
  Ring loose_chunks_;
  Chunk chunk_;
};

}  // namespace flip::runtime
