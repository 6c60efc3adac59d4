#include "format/trace_reader.h"

#define XXH_INLINE_ALL
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "base/bytes.h"
#include "base/error.h"
#include "format/trace_contents.h"

namespace flip::format {
namespace {

// A clock, an offset and an epoch add up without overflow.
constexpr int64_t kMaxClockNs = int64_t{1} << 60;
constexpr int64_t kMaxEpochNs = int64_t{5} << 60;

bool IsWithin(int64_t value, int64_t limit) { return value > -limit && value < limit; }

}  // namespace

void RankGroup::Append(int32_t first, int32_t stride, uint32_t count) {
  runs_.push_back({size_, first, stride});
  size_ += count;
}

int32_t RankGroup::operator[](uint32_t rank) const {
  const Run& run = *(std::ranges::upper_bound(runs_, rank, {}, &Run::start) - 1);
  return static_cast<int32_t>(run.first + int64_t{run.stride} * (rank - run.start));
}

std::optional<std::string> FindTraceFile(const std::string& process_file) {
  const std::string_view suffix = kProcessSuffix;
  if (!process_file.ends_with(suffix)) return std::nullopt;
  const std::string path = process_file.substr(0, process_file.size() - suffix.size()) + kTraceSuffix;
  return access(path.c_str(), F_OK) == 0 ? std::optional(path) : std::nullopt;
}

TraceFile::TraceFile(const std::string& path, size_t modules) : contents_(std::make_unique<Contents>()) {
  contents_->path = path;
  contents_->mapping = std::make_unique<MappedFile>(path);
  contents_->Index(contents_->mapping->bytes(), modules);
}

TraceFile::TraceFile(std::span<const std::byte> bytes, const std::string& path, size_t modules)
    : contents_(std::make_unique<Contents>()) {
  contents_->path = path;
  contents_->Index(bytes, modules);
}

TraceFile::TraceFile(TraceFile&&) noexcept = default;
TraceFile& TraceFile::operator=(TraceFile&&) noexcept = default;
TraceFile::~TraceFile() = default;

const TraceSummary& TraceFile::summary() const { return contents_->summary; }

std::vector<DeviceSpan> TraceFile::DeviceSpans() const {
  std::vector<DeviceSpan> spans;
  for (const DeviceSpanEntry& entry : contents_->device_spans) {
    const uint64_t begin_ns = contents_->CommonNs(entry.begin_cycles);
    spans.push_back({.launch_ns = contents_->CommonNs(entry.launch_cycles),
                     .begin_ns = begin_ns,
                     .end_ns = std::max(begin_ns, contents_->CommonNs(entry.end_cycles)),
                     .bytes = entry.bytes,
                     .name = contents_->device_names[entry.name],
                     .device = entry.device,
                     .stream = entry.stream,
                     .tid = entry.tid,
                     .kind = entry.kind});
  }
  std::ranges::stable_sort(spans, {}, &DeviceSpan::begin_ns);
  return spans;
}

void TraceFile::Contents::Refuse(std::string_view fault) const {
  throw Error(path + " is damaged: " + std::string(fault) + "; copy it again, or rerun the program");
}

template <typename Fields>
Fields TraceFile::Contents::Take(std::span<const std::byte>& rest) const {
  if (rest.size() < sizeof(Fields)) Refuse("a chunk is too short");
  const auto fields = EntryAt<Fields>(rest, 0);
  rest = rest.subspan(sizeof fields);
  return fields;
}

void TraceFile::Contents::Index(std::span<const std::byte> bytes, size_t modules) {
  summary.ends_early = bytes.size() < sizeof(FileHeader);
  if (summary.ends_early) return;
  const auto header = Take<FileHeader>(bytes);
  if (header.magic != kTraceMagic) Refuse("it does not begin as a FLIP trace does");
  if (header.version > kTraceVersion)
    throw Error(path + " was written by a newer FLIP; read it with that one");

  while (!bytes.empty()) {
    const auto chunk = EntryAt<ChunkHeader>(bytes, 0);
    summary.ends_early = bytes.size() < sizeof chunk + chunk.size;
    if (summary.ends_early) break;
    const std::span<const std::byte> body = bytes.subspan(sizeof chunk, chunk.size);
    summary.is_damaged = XXH64(body.data(), body.size(), static_cast<uint32_t>(chunk.tag)) != chunk.checksum;
    if (summary.is_damaged) break;
    AddChunk(chunk.tag, body, modules);
    bytes = bytes.subspan(sizeof chunk + chunk.size);
  }
  if (readings_.empty()) return;
  summary.begin_ns = CommonNs(readings_.front().cycles);
  summary.end_ns = std::max(summary.begin_ns, CommonNs(readings_.back().cycles));
}

void TraceFile::Contents::AddChunk(ChunkTag tag, std::span<const std::byte> body, size_t modules) {
  if (readings_.empty() != (tag == ChunkTag::kBegin)) Refuse("its chunks are out of order");
  switch (tag) {
    case ChunkTag::kBegin: {
      const auto begin = Take<BeginChunk>(body);
      if (!IsWithin(begin.epoch_ns, kMaxEpochNs)) Refuse("a time is out of range");
      epoch_ns_ = begin.epoch_ns;
      return AddMark({begin.clock, 0, 0, 0});
    }
    case ChunkTag::kMark:
      return AddMark(Take<MarkChunk>(body));
    case ChunkTag::kOffset:
      return AddOffset(Take<OffsetChunk>(body));
    case ChunkTag::kCommunicators:
      while (!body.empty()) AddCommunicator(body);
      return;
    case ChunkTag::kNodes:
      return AddNodes(body, modules);
    case ChunkTag::kEvents:
    case ChunkTag::kCutEvents: {
      const size_t stream = TakeStream(body);
      events[stream].push_back({body, tag == ChunkTag::kCutEvents});
      return;
    }
    case ChunkTag::kDeviceName:
      device_names.emplace_back(reinterpret_cast<const char*>(body.data()), body.size());
      return;
    case ChunkTag::kDeviceSpans:
      while (!body.empty()) AddDeviceSpan(Take<DeviceSpanEntry>(body));
      return;
  }
}

void TraceFile::Contents::AddDeviceSpan(const DeviceSpanEntry& span) {
  if (span.name >= device_names.size() || span.kind > WorkKind::kFill)
    Refuse("a device's work is out of range");
  device_spans.push_back(span);
}

void TraceFile::Contents::AddMark(const MarkChunk& mark) {
  if (mark.clock.ns >= kMaxClockNs) Refuse("a time is out of range");
  summary.untimed_mpi_events = mark.untimed_mpi_events;
  if (mark.is_at_limit != 0) summary.stop = TraceStop::kLimit;
  // The TSC can start again when a machine wakes up.
  if (readings_.empty() ||
      (mark.clock.cycles > readings_.back().cycles && mark.clock.ns >= readings_.back().ns))
    readings_.push_back(mark.clock);
}

void TraceFile::Contents::AddOffset(const OffsetChunk& offset) {
  if (offset.local_ns >= kMaxClockNs || !IsWithin(offset.offset_ns, kMaxClockNs) ||
      !IsWithin(offset.epoch_ns, kMaxEpochNs) ||
      (!summary.offsets.empty() && offset.local_ns <= summary.offsets.back().local_ns)) {
    Refuse("a clock offset is out of range");
  }
  summary.offsets.push_back({offset.local_ns, offset.offset_ns, offset.error_ns});
  epoch_ns_ = offset.epoch_ns;
}

void TraceFile::Contents::AddCommunicator(std::span<const std::byte>& rest) {
  const auto header = Take<CommunicatorHeader>(rest);
  Communicator communicator{header.id, header.rank, TakeGroup(rest, header.runs),
                            TakeGroup(rest, header.remote_runs)};
  if (communicator.rank >= communicator.group.size()) Refuse("a communicator lacks its own process");
  summary.communicators.push_back(std::move(communicator));
}

RankGroup TraceFile::Contents::TakeGroup(std::span<const std::byte>& rest, uint32_t runs) const {
  RankGroup group;
  for (uint32_t i = 0; i < runs; ++i) {
    const auto run = Take<RankRun>(rest);
    if (run.count == 0 || run.count > kMaxGroupSize - group.size())
      Refuse("a communicator's size is out of range");
    const int64_t last = run.first + int64_t{run.stride} * (run.count - 1);
    if (run.first < kNoRank || last < kNoRank || std::max<int64_t>(run.first, last) >= kMaxGroupSize)
      Refuse("a communicator's rank is out of range");
    group.Append(run.first, run.stride, run.count);
  }
  return group;
}

size_t TraceFile::Contents::TakeStream(std::span<const std::byte>& rest) {
  const auto header = Take<StreamHeader>(rest);
  if (header.stream > events.size()) Refuse("a thread's number is out of range");
  if (header.stream == events.size()) {
    summary.threads.push_back({header.tid, {{FunctionKey::kRoot, 0, 0}}});
    events.emplace_back();
    depths_.push_back({0});
  }
  return header.stream;
}

void TraceFile::Contents::AddNodes(std::span<const std::byte> body, size_t modules) {
  const size_t stream = TakeStream(body);
  std::vector<NodeRecord>& nodes = summary.threads[stream].nodes;
  std::vector<uint16_t>& depths = depths_[stream];
  while (!body.empty()) {
    auto node = Take<NodeRecord>(body);
    if (nodes.size() == kMaxNodes || node.parent >= nodes.size() || depths[node.parent] == kMaxDepth ||
        node.recursive > 1 || node.function == FunctionKey::kRoot) {
      Refuse("a call path is out of range");
    }
    if (!IsMarker(node.function) && ModuleOf(node.function) >= modules)
      node.function = FunctionKey::kUnknownCode;
    nodes.push_back(node);
    depths.push_back(depths[node.parent] + 1);
  }
}

// Past the last reading, the rate is that of the whole run.
double TraceFile::Contents::ElapsedNs(uint64_t cycles) const {
  const ClockReading& origin = readings_.front();
  if (cycles <= origin.cycles || readings_.size() == 1) return 0;
  const auto after = std::ranges::upper_bound(readings_, cycles, {}, &ClockReading::cycles);
  const ClockReading& from = after != readings_.end() ? after[-1] : origin;
  const ClockReading& to = after != readings_.end() ? *after : readings_.back();
  const double rate = static_cast<double>(to.ns - from.ns) / static_cast<double>(to.cycles - from.cycles);
  return static_cast<double>(from.ns - origin.ns) + static_cast<double>(cycles - from.cycles) * rate;
}

// Outside the measurements it stays constant, since their errors would be magnified there.
int64_t TraceFile::Contents::OffsetNs(uint64_t local_ns) const {
  if (summary.offsets.empty()) return 0;
  const ClockOffset& first = summary.offsets.front();
  const ClockOffset& last = summary.offsets.back();
  if (local_ns <= first.local_ns) return first.offset_ns;
  if (local_ns >= last.local_ns) return last.offset_ns;
  const double share =
      static_cast<double>(local_ns - first.local_ns) / static_cast<double>(last.local_ns - first.local_ns);
  return first.offset_ns + std::llround(share * static_cast<double>(last.offset_ns - first.offset_ns));
}

uint64_t TraceFile::Contents::CommonNs(uint64_t cycles) const {
  const uint64_t elapsed_ns = std::llround(std::min<double>(ElapsedNs(cycles), kMaxClockNs));
  const int64_t local_ns = std::min<int64_t>(readings_.front().ns + elapsed_ns, kMaxClockNs);
  return std::max<int64_t>(local_ns + OffsetNs(local_ns) + epoch_ns_, 0);
}

}  // namespace flip::format
