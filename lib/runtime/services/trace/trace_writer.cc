#include "runtime/services/trace/trace_writer.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/output/trace_room.h"

namespace flip::runtime {
namespace {

using format::ChunkTag;

constexpr size_t kStackBytes = size_t{128} << 10;
constexpr uint64_t kFlushPeriodNs = 1'000'000'000;
// A file system that hangs must leave time for the snapshot.
constexpr uint64_t kLongestWaitNs = 20'000'000'000;
// Kept free below the limit, for the last marks and the clock's offsets.
constexpr uint64_t kReservedBytes = 512;
constexpr uint64_t kMostGrantedBytes = uint64_t{16} << 20;

format::ClockReading ReadClock() {
  if (!ClockIsTsc()) {
    const uint64_t now = Cycles();
    return {now, now};
  }
  const auto [cycles, ns] = ReadTogether(Cycles, MonotonicNs);
  return {cycles, ns};
}

int64_t ReadEpochNs() {
  const auto [monotonic_ns, real_ns] =
      ReadTogether(MonotonicNs, [] { return ReadClockNs(CLOCK_REALTIME).value_or(0); });
  return static_cast<int64_t>(real_ns - monotonic_ns);
}

template <typename Fields>
std::span<std::byte> Append(std::span<std::byte> rest, const Fields& fields) {
  std::memcpy(rest.data(), &fields, sizeof fields);
  return rest.subspan(sizeof fields);
}

}  // namespace

uint64_t TraceClockNs() { return ClockIsTsc() ? MonotonicNs() : Cycles(); }

TraceWriter::TraceWriter(const Snapshot& snapshot, uint64_t limit_bytes)
    : snapshot_(snapshot), limit_bytes_(limit_bytes), thread_("flip-trace", kStackBytes, *this, file_) {}

bool TraceWriter::Start() {
  begin_ = {ReadClock(), ReadEpochNs()};
  trace_streams.are_open = true;
  if (StartThread() == 0) return true;
  trace_streams.are_open = false;
  return false;
}

long TraceWriter::StartThread() {
  billed_cpu_ns_ = 0;
  return thread_.Start();
}

void TraceWriter::Flush() {
  if (!thread_.is_running()) return;
  const uint32_t request = ++requested_;
  WakeTraceWriter();
  const uint64_t deadline_ns = MonotonicNs() + kLongestWaitNs;
  for (;;) {
    const uint32_t served = served_;
    const uint64_t now_ns = MonotonicNs();
    if (static_cast<int32_t>(served - request) >= 0 || now_ns >= deadline_ns) return;
    WaitWhileEqual(served_, served, deadline_ns - now_ns);
  }
}

bool TraceWriter::AddChunk(ChunkTag tag, std::initializer_list<std::span<const std::byte>> parts) {
  format::ChunkHeader header{tag, 0, 0};
  for (const std::span<const std::byte> part : parts) header.size += part.size();
  const std::lock_guard lock(adding_);
  const bool fits = sizeof header + header.size <= loose_chunks_.room();
  if (fits) {
    Ring::Appender appender(loose_chunks_);
    appender.PutBytes(std::as_bytes(std::span(&header, 1)));
    for (const std::span<const std::byte> part : parts) appender.PutBytes(part);
    appender.Publish();
  }
  return fits;
}

void TraceWriter::Run() {
  uint64_t next_ns = MonotonicNs() + kFlushPeriodNs;
  for (;;) {
    const uint32_t wake_ups = trace_streams.wake_ups;
    const bool is_ending = thread_.is_ending();
    const uint32_t request = requested_;
    const uint64_t now_ns = MonotonicNs();
    const bool is_requested = request != served_ || is_ending;
    const bool is_due = is_requested || now_ns >= next_ns;
    if (is_due) next_ns = now_ns + kFlushPeriodNs;
    // The target can change while the program runs.
    const bool could_wait = trace_streams.may_wait.exchange(!snapshot_.target());
    WriteStreams(is_due ? 1 : TraceStream::kBytesPerWakeUp / 2, is_requested);
    ++trace_streams.flushes;
    if (could_wait || trace_streams.may_wait) WakeAll(trace_streams.flushes);
    served_ = request;
    if (is_requested) WakeAll(served_);
    if (is_ending) return;
    WaitWhileEqual(trace_streams.wake_ups, wake_ups, next_ns - now_ns);
  }
}

void TraceWriter::WriteStreams(size_t least_bytes, bool needs_mark) {
  const auto is_due = [&](TraceStream* stream) { return stream->ring().size() >= least_bytes; };
  for (TraceStream* stream = trace_streams.first; stream != nullptr && !needs_mark; stream = stream->next())
    needs_mark = is_due(stream);
  if (!needs_mark) return;
  if (state_ == State::kNoFile) CreateFile();
  // First, so that the events can be timed even if the process is killed right after them.
  if (state_ == State::kWriting) WriteMark();
  WriteLooseChunks();
  for (TraceStream* stream = trace_streams.first; stream != nullptr && state_ == State::kWriting;
       stream = stream->next()) {
    if (is_due(stream)) WriteStream(*stream);
  }
}

void TraceWriter::CreateFile() {
  state_ = State::kWriting;
  const long directory = snapshot_.directory().Open();
  if (directory < 0) return Check(directory);
  const FixedText<170> name(snapshot_.FileStem().view(), format::kTraceSuffix);
  file_.Keep(Syscall(SYS_openat, directory, name.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  Syscall(SYS_close, directory);
  if (!file_.is_open()) return Check(file_.descriptor());
  const format::FileHeader header{.magic = format::kTraceMagic, .version = format::kTraceVersion};
  Check(WriteAll(file_.descriptor(), std::as_bytes(std::span(&header, 1))));
  written_bytes_ = sizeof header;
  WriteFields(ChunkTag::kBegin, begin_);
}

void TraceWriter::WriteMark() {
  const format::MarkChunk mark{ReadClock(), untimed_mpi_events(), 0, 0};
  Append(chunk_.body, mark);
  WriteWithinLimit(ChunkTag::kMark, sizeof mark);
}

void TraceWriter::WriteLooseChunks() {
  while (loose_chunks_.size() > 0) {
    format::ChunkHeader header{};
    loose_chunks_.Take(std::as_writable_bytes(std::span(&header, 1)));
    loose_chunks_.Take(std::span(chunk_.body).first(header.size));
    // The events before the limit need the last offset too.
    if (header.tag == ChunkTag::kOffset) {
      Write(header.tag, header.size);
    } else {
      WriteWithinLimit(header.tag, header.size);
    }
  }
}

void TraceWriter::WriteStream(TraceStream& stream) {
  // In this order, since the events refer to communicators and nodes.
  const size_t size = stream.ring().size();
  WriteLooseChunks();
  WriteNodes(stream);
  stream.ring().Take(BeginStreamChunk(stream).first(size));
  WriteWithinLimit(ChunkTag::kEvents, sizeof(format::StreamHeader) + size);

  const uint64_t cpu_ns = OwnCpuNs();
  stream.Bill(static_cast<uint64_t>(static_cast<double>(cpu_ns - billed_cpu_ns_) / NsPerCycle()));
  billed_cpu_ns_ = cpu_ns;
}

void TraceWriter::WriteNodes(TraceStream& stream) {
  const uint32_t nodes = stream.tree().size();
  for (uint32_t& next = stream.progress().nodes; next < nodes;) {
    std::span<std::byte> rest = BeginStreamChunk(stream);
    for (; next < nodes && rest.size() >= sizeof(format::NodeRecord); ++next) {
      const Node& node = stream.tree()[next];
      rest = Append(rest, format::NodeRecord{node.function, node.parent, node.context != node.index});
    }
    WriteWithinLimit(ChunkTag::kNodes, chunk_.body.size() - rest.size());
  }
}

// Returns the rest of the body.
std::span<std::byte> TraceWriter::BeginStreamChunk(TraceStream& stream) {
  TraceStream::Progress& progress = stream.progress();
  if (!std::exchange(progress.has_number, true)) progress.number = streams_++;
  return Append(chunk_.body, format::StreamHeader{progress.number, stream.first_tid()});
}

// At least `size`, if that fits. Other ranks write too, so it asks again after a small part of the room.
uint64_t TraceWriter::RoomOnDisk(size_t size) {
  if (written_bytes_ + size <= granted_bytes_) return size;
  const uint64_t room = RoomForTraces(file_.descriptor()).value_or(UINT64_MAX);
  granted_bytes_ = written_bytes_ + std::min(room / 64, kMostGrantedBytes);
  return room;
}

void TraceWriter::WriteWithinLimit(ChunkTag tag, size_t size) {
  if (state_ != State::kWriting) return;
  const uint64_t taken = written_bytes_ + sizeof chunk_.header + kReservedBytes;
  const uint64_t below_limit = limit_bytes_ - std::min(limit_bytes_, taken);
  const uint64_t room = std::min(below_limit, RoomOnDisk(size));
  if (size <= room) return Write(tag, size);

  trace_streams.are_open = false;
  state_ = State::kAtLimit;
  if (tag == ChunkTag::kEvents && room > sizeof(format::StreamHeader)) Write(ChunkTag::kCutEvents, room);
  WriteFields(ChunkTag::kMark, format::MarkChunk{ReadClock(), untimed_mpi_events(), 1, 0});
  if (room < below_limit) {
    return WarnLater({"the disk of ", snapshot_.directory().path(),
                      " is nearly full, so the trace lacks the rest of the run"});
  }
  const FixedText<20> limit(limit_bytes_);
  WarnLater({"the trace has reached its limit of ", limit.view(),
             " bytes, and lacks the rest of the run; raise --trace-limit"});
}

template <typename Fields>
void TraceWriter::WriteFields(ChunkTag tag, const Fields& fields) {
  Append(chunk_.body, fields);
  Write(tag, sizeof fields);
}

void TraceWriter::Write(ChunkTag tag, size_t size) {
  if (state_ == State::kFailed) return;
  // A snapshot, perhaps another process's, has cut the file because it needed the room.
  const long end = Syscall(SYS_lseek, file_.descriptor(), 0, SEEK_END);
  if (end >= 0 && static_cast<uint64_t>(end) < written_bytes_) return Stop(-ENOSPC);
  chunk_.header = {tag, static_cast<uint32_t>(size),
                   XXH64(chunk_.body.data(), size, static_cast<uint32_t>(tag))};
  Check(
      WriteAll(file_.descriptor(), std::as_bytes(std::span(&chunk_, 1)).first(sizeof chunk_.header + size)));
  written_bytes_ += sizeof chunk_.header + size;
}

void TraceWriter::Check(long result) {
  if (result >= 0) return;
  if (IsOutOfRoom(result)) GiveRoomBack(file_.descriptor());
  Stop(result);
}

void TraceWriter::Stop(long result) {
  trace_streams.are_open = false;
  state_ = State::kFailed;
  WarnLater({"cannot write the trace in ", snapshot_.directory().path(), ": ", ErrorText(result),
             "; it lacks the rest of the run"});
}

}  // namespace flip::runtime
