// Reads process files. Everything that it returns has been validated, so indices can be used unchecked.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/address_records.h"
#include "format/device_records.h"
#include "format/metric_records.h"
#include "format/records.h"
#include "format/state_records.h"
#include "format/tail_records.h"

namespace flip::format {

struct Module {
  ModuleRecord record{};
  std::string path;
  std::string build_id;
};

struct Symbol {
  SymbolRecord record{};
  std::string name;
};

struct Warning {
  WarningRecord record{};
  std::string message;
};

struct Mpi {
  MpiRecord record{};
  std::string library;
};

struct Traffic {
  TrafficRecord record{};
  std::string function;
};

struct Metric {
  MetricRecord record{};
  std::string name;
  std::string unit;
  std::string reason;  // Why it is unavailable.
};

struct TableColumn {
  ColumnRecord record{};
  std::string name;
};

struct TableRow {
  RowRecord record{};
  std::vector<uint64_t> values;  // By column.
  std::vector<FunctionKey> path;
};

struct Table {
  TableRecord record{};
  std::string name;
  std::string title;
  std::vector<TableColumn> columns{};
  std::vector<TableRow> rows{};
};

struct Device {
  DeviceRecord record{};
  std::string name;
  std::string identity;
};

struct DeviceWork {
  DeviceWorkRecord record{};
  std::string name;
};

struct Thread {
  ThreadRecord record{};
  std::vector<NodeRecord> nodes;
  std::vector<TimingRecord> timings;
  std::vector<SampleRecord> samples;
  std::optional<PaceRecord> pace;
  std::optional<StatesRecord> states;
  std::vector<BlockedRecord> blocked;
  std::vector<CountRecord> counts;
  std::vector<StackFrameRecord> stack;
  std::vector<MetricValueRecord> metric_values;
  std::optional<OriginRecord> origin;
  std::vector<MetricSamplingRecord> metric_sampling;  // Empty if an older FLIP wrote it.
  std::vector<MetricSampleRecord> metric_samples;
  std::vector<MetricVarianceRecord> metric_variances;
  std::vector<TailNodeRecord> tail_nodes;
  std::vector<CallSiteRecord> call_sites;  // Number n has the index n - 1.
  std::vector<AddressRecord> addresses;
  std::vector<DeviceWork> device_work;
  std::vector<DeviceIdleRecord> device_idle;
};

struct ProcessFile {
  ProcessRecord record{};
  std::string host;
  std::string program;
  std::string command_line;
  std::string engine;
  std::string clock;
  std::vector<Module> modules;
  std::vector<FunctionRecord> functions;
  std::vector<TailJumpRecord> tail_jumps;
  std::vector<Symbol> symbols;
  std::vector<Warning> warnings;
  std::vector<Thread> threads;  // The newest comes first.
  std::optional<RankRecord> rank;
  std::optional<UsageRecord> usage;
  std::vector<RoleRecord> roles;
  std::vector<PhaseRecord> phases;
  std::optional<Mpi> mpi;
  std::vector<Traffic> traffic;
  std::vector<PeerRecord> peers;
  std::vector<Metric> metrics;
  std::vector<IntervalRecord> intervals;
  UnrecordedRecord unrecorded{};
  RestraintRecord restraint{};
  std::vector<Table> tables;
  std::vector<Device> devices;
  DeviceLossRecord device_loss{};
};

// Throws Error, which names `path`.
ProcessFile ParseProcessFile(std::span<const std::byte> bytes, std::string_view path);

// Only what tells which process and rank wrote the file: its process, rank and MPI records. This is much
// quicker, though it also checks the checksum.
ProcessFile ParseProcessIdentity(std::span<const std::byte> bytes, std::string_view path);

}  // namespace flip::format
