#include "format/reader.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>
#include <limits>
#include <set>
#include <utility>

#include "base/error.h"

namespace flip::format {
namespace {

using Bytes = std::span<const std::byte>;

constexpr size_t kTrailerBytes = sizeof(RecordHeader) + sizeof(EndRecord);

// A later FLIP may know more keys, units, ways to merge and labels.
bool IsOfLaterFlip(const Table& table) {
  return table.record.keys > (kByFunction | kByPath | kByRank) ||
         std::ranges::any_of(table.columns, [](const TableColumn& column) {
           const ColumnRecord& record = column.record;
           return record.unit > Unit::kNanoseconds || record.merge > Merge::kMax ||
                  record.label > Label::kEstimated;
         });
}

bool IsPlainName(const std::string& name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

class Parser {
 public:
  explicit Parser(std::string_view path) : path_(path) {}

  ProcessFile Parse(Bytes bytes) && {
    CheckHeader(bytes);
    CheckTrailer(bytes);
    AddRecords(bytes, [](Tag) { return true; });
    CheckProcess();
    CheckRoles();
    CheckMpi();
    CheckMetrics();
    CheckHistory();
    std::erase_if(file_.tables, IsOfLaterFlip);
    for (const Table& table : file_.tables) CheckTable(table);
    for (const Thread& thread : file_.threads) CheckThread(thread);
    CheckTailCalls();
    CheckDevices();
    return std::move(file_);
  }

  ProcessFile ParseIdentity(Bytes bytes) && {
    CheckHeader(bytes);
    CheckTrailer(bytes);
    AddRecords(bytes, [](Tag tag) { return tag == Tag::kProcess || tag == Tag::kRank || tag == Tag::kMpi; });
    CheckMpi();
    return std::move(file_);
  }

 private:
  [[noreturn]] void Fail(const std::string& fault) const { throw Error(std::string(path_) + " " + fault); }

  [[noreturn]] void FailTruncated() const {
    Fail("is truncated: it ends early; copy it again, or rerun the program");
  }

  [[noreturn]] void FailCorrupt(const char* fault) const {
    Fail(std::string("is corrupt: ") + fault + "; copy it again, or rerun the program");
  }

  void Require(bool holds, const char* fault) const {
    if (!holds) FailCorrupt(fault);
  }

  Bytes TakeBytes(Bytes& from, size_t size) const {
    Require(size <= from.size(), "a record is shorter than its contents");
    const Bytes taken = from.first(size);
    from = from.subspan(size);
    return taken;
  }

  // An older FLIP may have written only the first `least` bytes.
  template <typename Fields>
  Fields Take(Bytes& from, size_t least = sizeof(Fields)) const {
    Fields fields{};
    const size_t size = from.size() < sizeof fields ? least : sizeof fields;
    std::memcpy(static_cast<void*>(&fields), TakeBytes(from, size).data(), size);
    return fields;
  }

  std::string TakeString(Bytes& from) const {
    const auto length = Take<uint32_t>(from);
    Require(length <= kMaxStringBytes, "a string is over the limit of 1 MiB");
    return {reinterpret_cast<const char*>(TakeBytes(from, length).data()), length};
  }

  template <typename Item>
  std::vector<Item> TakeArray(Bytes& from) const {
    Bytes bytes = TakeBytes(from, Take<uint32_t>(from));
    std::vector<Item> items;
    while (!bytes.empty()) items.push_back(Take<Item>(bytes));
    return items;
  }

  void CheckHeader(Bytes bytes) const {
    if (bytes.empty()) Fail("is empty; copy it again, or rerun the program");
    if (std::memcmp(bytes.data(), kMagic.data(), std::min(bytes.size(), kMagic.size())) != 0) {
      Fail(
          "is not a FLIP profile, or is corrupt; give the directory that `flip run` wrote, such as app.flip");
    }
    if (bytes.size() < sizeof(FileHeader)) FailTruncated();
    const uint32_t version = Take<FileHeader>(bytes).version;
    if (version > kVersion) {
      Fail("was written by a newer FLIP (format version " + std::to_string(version) +
           ", and this one reads up to " + std::to_string(kVersion) + "); upgrade FLIP");
    }
    Require(version != 0, "its format version is 0");
  }

  void CheckTrailer(Bytes bytes) const {
    if (bytes.size() < sizeof(FileHeader) + kTrailerBytes) FailTruncated();
    Bytes trailer = bytes.last(kTrailerBytes);
    const auto header = Take<RecordHeader>(trailer);
    const bool has_end = header.tag == Tag::kEnd && header.size == sizeof(EndRecord);
    const bool sum_matches =
        Take<EndRecord>(trailer).checksum == XXH64(bytes.data(), bytes.size() - kTrailerBytes, 0);
    if (!has_end && !sum_matches) FailTruncated();
    Require(has_end, "its end record is damaged");
    Require(sum_matches, "its checksum does not match");
  }

  Thread& CurrentThread() {
    Require(!file_.threads.empty(), "a record that belongs to a thread comes before any thread");
    return file_.threads.back();
  }

  Table& CurrentTable() {
    Require(!file_.tables.empty(), "a column or a row comes before any table");
    return file_.tables.back();
  }

  template <typename Record>
  void AppendBounded(std::vector<Record>& records, const Record& record) const {
    Require(records.size() < kMaxNodes, "a thread is over the limit of 4,194,304 nodes, timings or samples");
    records.push_back(record);
  }

  template <typename Wanted>
  void AddRecords(Bytes bytes, Wanted wanted) {
    Bytes rest = bytes.subspan(sizeof(FileHeader), bytes.size() - sizeof(FileHeader) - kTrailerBytes);
    bool first = true;
    do {
      const auto header = Take<RecordHeader>(rest);
      Require(first == (header.tag == Tag::kProcess), "it must begin with its only process record");
      const Bytes body = TakeBytes(rest, header.size);
      if (wanted(header.tag)) AddRecord(header.tag, body);
      first = false;
    } while (!rest.empty());
  }

  // Unknown tags, and bytes after the known contents of a record, are additions by a later FLIP.
  void AddRecord(Tag tag, Bytes body) {
    switch (tag) {
      case Tag::kProcess:
        file_.record = Take<ProcessRecord>(body);
        for (std::string* text :
             {&file_.host, &file_.program, &file_.command_line, &file_.engine, &file_.clock}) {
          *text = TakeString(body);
        }
        break;
      case Tag::kModule:
        file_.modules.push_back(
            {.record = Take<ModuleRecord>(body), .path = TakeString(body), .build_id = TakeString(body)});
        break;
      case Tag::kFunction:
        file_.functions.push_back(Take<FunctionRecord>(body));
        break;
      case Tag::kSymbol:
        file_.symbols.push_back({.record = Take<SymbolRecord>(body), .name = TakeString(body)});
        break;
      case Tag::kWarning:
        file_.warnings.push_back({.record = Take<WarningRecord>(body), .message = TakeString(body)});
        break;
      case Tag::kThread:
        file_.threads.emplace_back().record = Take<ThreadRecord>(body);
        break;
      case Tag::kNode:
        AppendBounded(CurrentThread().nodes, Take<NodeRecord>(body));
        break;
      case Tag::kTiming:
        AppendBounded(CurrentThread().timings, Take<TimingRecord>(body));
        break;
      case Tag::kSample:
        AppendBounded(CurrentThread().samples, Take<SampleRecord>(body, offsetof(SampleRecord, squares_us2)));
        break;
      case Tag::kPace:
        CurrentThread().pace = Take<PaceRecord>(body);
        break;
      case Tag::kStates:
        CurrentThread().states = Take<StatesRecord>(body);
        break;
      case Tag::kBlocked:
        AppendBounded(CurrentThread().blocked, Take<BlockedRecord>(body));
        break;
      case Tag::kCount:
        CurrentThread().counts.push_back(Take<CountRecord>(body));
        break;
      case Tag::kStackFrame:
        Require(CurrentThread().stack.size() < kMaxDepth, "a stack is over the limit of 1,024 frames");
        CurrentThread().stack.push_back(Take<StackFrameRecord>(body));
        break;
      case Tag::kEnd:
        Require(false, "records follow its end record");
        break;
      case Tag::kRank:
        file_.rank = Take<RankRecord>(body);
        break;
      case Tag::kUsage:
        file_.usage = Take<UsageRecord>(body);
        break;
      case Tag::kRole:
        file_.roles.push_back(Take<RoleRecord>(body));
        break;
      case Tag::kPhase:
        file_.phases.push_back(Take<PhaseRecord>(body));
        break;
      case Tag::kMpi:
        file_.mpi = {.record = Take<MpiRecord>(body), .library = TakeString(body)};
        break;
      case Tag::kTraffic:
        file_.traffic.push_back({.record = Take<TrafficRecord>(body), .function = TakeString(body)});
        break;
      case Tag::kPeer:
        file_.peers.push_back(Take<PeerRecord>(body));
        break;
      case Tag::kMetric:
        Require(file_.threads.empty(), "a metric comes after a thread");
        file_.metrics.push_back({.record = Take<MetricRecord>(body),
                                 .name = TakeString(body),
                                 .unit = TakeString(body),
                                 .reason = TakeString(body)});
        break;
      case Tag::kInterval:
        Require(file_.intervals.size() < kMaxIntervals, "its history is over the limit of 128 intervals");
        file_.intervals.push_back(Take<IntervalRecord>(body));
        break;
      case Tag::kUnrecorded:
        file_.unrecorded = Take<UnrecordedRecord>(body);
        break;
      case Tag::kOrigin:
        CurrentThread().origin = Take<OriginRecord>(body);
        break;
      case Tag::kRestraint:
        file_.restraint = Take<RestraintRecord>(body);
        break;
      case Tag::kTable:
        file_.tables.push_back(
            {.record = Take<TableRecord>(body), .name = TakeString(body), .title = TakeString(body)});
        break;
      case Tag::kColumn:
        CurrentTable().columns.push_back({.record = Take<ColumnRecord>(body), .name = TakeString(body)});
        break;
      case Tag::kRow:
        CurrentTable().rows.push_back({.record = Take<RowRecord>(body),
                                       .values = TakeArray<uint64_t>(body),
                                       .path = TakeArray<FunctionKey>(body)});
        break;
      case Tag::kMetricValue:
        CurrentThread().metric_values.push_back(Take<MetricValueRecord>(body));
        break;
      case Tag::kMetricSampling:
        CurrentThread().metric_sampling.push_back(Take<MetricSamplingRecord>(body));
        break;
      case Tag::kMetricSample:
        CurrentThread().metric_samples.push_back(Take<MetricSampleRecord>(body));
        break;
      case Tag::kMetricVariance:
        CurrentThread().metric_variances.push_back(Take<MetricVarianceRecord>(body));
        break;
      case Tag::kTailJump:
        file_.tail_jumps.push_back(Take<TailJumpRecord>(body));
        break;
      case Tag::kTailNode:
        CurrentThread().tail_nodes.push_back(Take<TailNodeRecord>(body));
        break;
      case Tag::kCallSite:
        AppendBounded(CurrentThread().call_sites, Take<CallSiteRecord>(body));
        break;
      case Tag::kAddress:
        AppendBounded(CurrentThread().addresses, Take<AddressRecord>(body));
        break;
      case Tag::kDevice:
        file_.devices.push_back(
            {.record = Take<DeviceRecord>(body), .name = TakeString(body), .identity = TakeString(body)});
        break;
      case Tag::kDeviceWork:
        CurrentThread().device_work.push_back(
            {.record = Take<DeviceWorkRecord>(body), .name = TakeString(body)});
        break;
      case Tag::kDeviceIdle:
        CurrentThread().device_idle.push_back(Take<DeviceIdleRecord>(body));
        break;
      case Tag::kDeviceLoss:
        file_.device_loss = Take<DeviceLossRecord>(body);
        break;
    }
  }

  void CheckFlag(uint32_t flag) const { Require(flag <= 1, "a flag is neither 0 nor 1"); }

  void CheckFunction(FunctionKey key) const {
    Require(ModuleOf(key) < file_.modules.size(), "a function lies in a module that it does not list");
  }

  void CheckFrame(FunctionKey key) const {
    Require(key != FunctionKey::kRoot, "the root appears as a callee");
    if (!IsMarker(key)) CheckFunction(key);
  }

  void CheckProcess() const {
    const ProcessRecord& process = file_.record;
    Require(std::isfinite(process.target), "its overhead target is not a number");
    Require(std::isfinite(process.timed_call_ns) && process.timed_call_ns >= 0,
            "its cost of a call is negative or not a number");
    Require(process.ending <= Ending::kSignal, "its kind of ending is unknown");
    Require(process.ending != Ending::kSignal || (process.signal > 0 && process.signal < NSIG),
            "its signal number is out of range");
    Require(process.wall_ns <= std::numeric_limits<uint64_t>::max() - process.start_unix_ns,
            "its time of ending is out of range");
    CheckFlag(file_.restraint.stepped_aside);
    CheckFlag(file_.restraint.has_no_times);
    for (const FunctionRecord& function : file_.functions) {
      CheckFunction(function.function);
      Require(function.tier <= Tier::kSampled, "a function's tier is unknown");
      CheckFlag(function.calls_are_lower_bound);
    }
    for (const Symbol& symbol : file_.symbols) {
      CheckFunction(symbol.record.function);
      CheckFlag(symbol.record.global);
      Require(!symbol.name.empty(), "a symbol has no name");
    }
  }

  void CheckRoles() const {
    for (const RoleRecord& role : file_.roles) {
      CheckFunction(role.function);
      Require(role.role >= Role::kRegion && role.role <= Role::kWaiting, "a function's role is unknown");
    }
    for (const PhaseRecord& phase : file_.phases) CheckFunction(phase.function);
  }

  void CheckMpi() const {
    if (file_.mpi) {
      const MpiRecord& mpi = file_.mpi->record;
      Require(mpi.rank < mpi.ranks, "its rank lies outside its job");
      Require(mpi.state >= MpiState::kInitialized && mpi.state <= MpiState::kAborted,
              "its state of MPI is unknown");
    }
    for (const Traffic& traffic : file_.traffic) {
      Require(traffic.record.size_bits <= std::numeric_limits<uint64_t>::digits,
              "a message size is out of range");
      Require(!traffic.function.empty(), "an MPI function has no name");
    }
  }

  void CheckMetrics() const {
    for (const Metric& metric : file_.metrics) {
      Require(metric.record.state <= MetricState::kUnavailable, "a metric's state is unknown");
      CheckFlag(metric.record.whole_socket);
      Require(!metric.name.empty(), "a metric has no name");
    }
  }

  void CheckHistory() const {
    uint64_t end_ns = 0;
    for (const IntervalRecord& interval : file_.intervals) {
      Require(std::isfinite(interval.target), "its overhead target is not a number");
      Require(interval.recording_ns <= interval.wall_ns &&
                  !__builtin_add_overflow(end_ns, interval.wall_ns, &end_ns),
              "the times of its history are out of range");
    }
  }

  void CheckTable(const Table& table) const {
    Require(IsPlainName(table.name), "a table's name is not made of a-z, 0-9 and _");
    Require(!table.columns.empty() && table.columns.size() <= kMaxColumns,
            "a table has no columns, or is over the limit of 64");
    std::set<std::string_view> names = {"function", "path", "rank", "line", "file", "kernel"};
    for (const TableColumn& column : table.columns) {
      Require(IsPlainName(column.name), "a column's name is not made of a-z, 0-9 and _");
      Require(names.insert(column.name).second, "a column has the name of a key or of another column");
    }
    for (const TableRow& row : table.rows) {
      Require(row.values.size() == table.columns.size(), "a row has not one value for each column");
      if ((table.record.keys & kByFunction) != 0) CheckFrame(row.record.function);
      if ((table.record.keys & kByPath) == 0) continue;
      Require(row.path.size() <= kMaxDepth, "a call path is over the limit of 1,024 frames");
      for (const FunctionKey frame : row.path) CheckFrame(frame);
    }
  }

  void CheckNodes(const std::vector<NodeRecord>& nodes) const {
    if (nodes.empty()) return;
    Require(nodes[0].function == FunctionKey::kRoot, "a thread's first node is not the root");
    std::vector<uint16_t> depths(nodes.size());
    for (size_t i = 1; i < nodes.size(); ++i) {
      CheckFrame(nodes[i].function);
      Require(nodes[i].parent < i, "a node comes before its parent");
      CheckFlag(nodes[i].recursive);
      depths[i] = depths[nodes[i].parent] + 1;
      Require(depths[i] <= kMaxDepth, "a call path is over the limit of 1,024 frames");
    }
  }

  void CheckAddresses(const Thread& thread) const {
    std::vector<uint16_t> depths = {0};
    depths.reserve(thread.call_sites.size() + 1);
    for (const CallSiteRecord& site : thread.call_sites) {
      CheckFunction(site.code);
      Require(site.caller < depths.size(), "a call site comes before its caller");
      depths.push_back(depths[site.caller] + 1);
      Require(depths.back() <= kMaxDepth, "a call path is over the limit of 1,024 frames");
    }
    for (const AddressRecord& address : thread.addresses) {
      if (address.code != CodeKey::kUnknownCode) CheckFunction(address.code);
      Require(address.node < thread.nodes.size(), "a sample has no node");
      Require(address.caller < depths.size(), "an address has no call site");
      CheckFlag(address.blocked);
      CheckFlag(address.callers_dropped);
    }
  }

  void CheckMetricValues(const Thread& thread) const {
    const auto check_owners = [&](const auto& record) {
      Require(record.timing < thread.timings.size(), "a metric's value has no timing");
      Require(record.metric < file_.metrics.size(), "a value has no metric");
    };
    const auto check_size = [&](double size) {
      Require(size >= 0 && size <= 1e40, "a figure of a metric's samples is out of range");
    };
    std::ranges::for_each(thread.metric_values, check_owners);
    for (const MetricSamplingRecord& sampling : thread.metric_sampling) {
      Require(sampling.metric < file_.metrics.size(), "a value has no metric");
      Require(sampling.source <= MetricSource::kCpuTime, "the source of a metric's samples is unknown");
      check_size(sampling.period);
    }
    for (const MetricSampleRecord& sample : thread.metric_samples) {
      check_owners(sample);
      Require(sample.node < thread.nodes.size(), "a sample has no node");
      check_size(std::abs(sample.weight));
      check_size(sample.squares);
    }
    for (const MetricVarianceRecord& variance : thread.metric_variances) {
      check_owners(variance);
      check_size(variance.variance);
    }
  }

  void CheckTailCalls() const {
    for (const TailJumpRecord& jump : file_.tail_jumps) {
      CheckFunction(jump.function);
      if (jump.target != FunctionKey::kUnknownCode) CheckFunction(jump.target);
      CheckFlag(jump.followed);
    }
    for (const Thread& thread : file_.threads) {
      for (const TailNodeRecord& tail : thread.tail_nodes) {
        Require(tail.node < thread.nodes.size(), "a note on tail calls has no node");
        CheckFlag(tail.may_lack_callers);
        CheckFlag(tail.has_unfollowed);
        CheckFlag(tail.is_assumed);
      }
    }
  }

  void CheckThread(const Thread& thread) const {
    CheckFlag(thread.record.running);
    Require(!thread.origin || thread.origin->module < file_.modules.size(),
            "a thread was started by a module that it does not list");
    CheckNodes(thread.nodes);
    CheckAddresses(thread);
    Require(thread.timings.empty() || thread.timings[0].node == 0,
            "a thread's first timing is not the root's");
    for (const TimingRecord& timing : thread.timings) {
      Require(timing.node < thread.nodes.size(), "a timing has no node");
    }
    for (const SampleRecord& sample : thread.samples) {
      Require(sample.timing < thread.timings.size(), "a sample has no timing");
      Require(sample.node < thread.nodes.size(), "a sample has no node");
    }
    for (const BlockedRecord& blocked : thread.blocked) {
      Require(thread.states.has_value(), "a thread is blocked, but has no states");
      Require(blocked.timing < thread.timings.size(), "a look has no timing");
      Require(blocked.node < thread.nodes.size(), "a look has no node");
      Require(blocked.cause < Cause::kSuspended, "what a thread is blocked on is unknown");
    }
    for (const CountRecord& count : thread.counts) CheckFunction(count.function);
    for (const StackFrameRecord& frame : thread.stack) CheckFrame(frame.function);
    CheckMetricValues(thread);
  }

  void CheckDevices() const {
    for (const Device& device : file_.devices)
      Require(device.record.api <= DeviceApi::kOpenMp, "a device's interface is unknown");
    for (const Thread& thread : file_.threads) {
      for (const auto& [work, name] : thread.device_work) {
        Require(work.node < thread.nodes.size(), "a device's work has no node");
        Require(work.device < file_.devices.size(), "a device's work has no device");
        Require(work.kind <= WorkKind::kWait, "a kind of device work is unknown");
        Require(work.timed <= work.count && work.after_one_launch <= work.count,
                "a part of a device's work exceeds the whole");
        Require(!name.empty(), "a device's work has no name");
      }
      for (const DeviceIdleRecord& idle : thread.device_idle)
        Require(idle.node < thread.nodes.size(), "a sample has no node");
    }
  }

  std::string_view path_;
  ProcessFile file_;
};

}  // namespace

ProcessFile ParseProcessFile(std::span<const std::byte> bytes, std::string_view path) {
  return Parser(path).Parse(bytes);
}

ProcessFile ParseProcessIdentity(std::span<const std::byte> bytes, std::string_view path) {
  return Parser(path).ParseIdentity(bytes);
}

}  // namespace flip::format
