#include "format/process_builder.h"

#include <algorithm>
#include <memory>
#include <random>

#include "base/text.h"
#include "format/writer.h"

namespace flip::testing {

using format::FunctionKey;

ProcessBuilder::ProcessBuilder() {
  file.record = {.pid = 100,
                 .parent_pid = 1,
                 .start_unix_ns = 1'700'000'000'000'000'000,
                 .wall_ns = 1000 * kMs,
                 .target = 0.03,
                 .ending = format::Ending::kExit,
                 .signal = 0,
                 .timed_call_ns = 28,
                 .startup_ns = 0,
                 .writing_ns = 0};
  file.host = "node1";
  file.program = "/opt/example/app";
  file.command_line = std::string("./app\0input", 11);
  file.engine = "native";
  file.clock = "tsc";
  AddModule(file.program, "app-id");
  AddThread();
}

void ProcessBuilder::AddModule(const std::string& path, const std::string& build_id) {
  file.modules.push_back({.path = path, .build_id = build_id});
}

void ProcessBuilder::AddThread() {
  format::Thread& added = file.threads.emplace_back();
  added.record.tid = file.record.pid + file.threads.size() - 1;
  added.record.threads = 1;
  added.record.cpu_ns = 1000 * kMs;
  added.nodes.push_back({FunctionKey::kRoot, 0, 0});
  added.timings.push_back({});
}

FunctionKey ProcessBuilder::Function(const std::string& symbol, std::optional<format::Tier> tier) {
  const FunctionKey key = format::MakeFunctionKey(file.modules.size() - 1, next_address_ += 0x10);
  if (!symbol.empty()) file.symbols.push_back({{key, 1, 0}, symbol});
  if (tier) {
    file.functions.push_back({key, 0, *tier, tier == format::Tier::kSampled, 0});
    ++file.modules.back().record.sled_functions;
  }
  return key;
}

FunctionKey ProcessBuilder::Function(const std::string& symbol, format::Role role) {
  const FunctionKey key = Function(symbol, format::Tier::kTimed);
  file.roles.push_back({key, role, 0});
  return key;
}

void ProcessBuilder::BecomeRank(uint32_t rank, uint32_t ranks) {
  file.record.pid += rank;
  file.threads.front().record.tid = file.record.pid;
  file.mpi = {{rank, ranks, format::MpiState::kFinalized, 0}, "Example MPI 1.0"};
}

void ProcessBuilder::Count(FunctionKey function, uint64_t calls) {
  thread().counts.push_back({function, calls});
}

uint32_t ProcessBuilder::Node(const Path& path) {
  std::vector<format::NodeRecord>& nodes = thread().nodes;
  uint32_t node = 0;
  for (auto frame = path.begin(); frame != path.end(); ++frame) {
    const auto found = std::ranges::find_if(nodes, [&](const format::NodeRecord& known) {
      return known.parent == node && known.function == *frame;
    });
    const uint32_t child = found - nodes.begin();
    if (found == nodes.end())
      nodes.push_back({*frame, node, std::find(path.begin(), frame, *frame) != frame});
    node = child;
  }
  return node;
}

uint32_t ProcessBuilder::Time(const Path& path, uint64_t calls, int64_t self_ns) {
  Count(path.back(), calls);
  thread().timings.push_back({Node(path), 0, calls, self_ns});
  return thread().timings.size() - 1;
}

void ProcessBuilder::Sample(uint32_t timing, const Path& path, uint64_t samples, uint64_t each_ms) {
  const uint64_t ns = samples * each_ms * kMs;
  thread().samples.push_back({timing, Node(path), samples, ns, ns});
}

format::ProcessFile RandomProcess(uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto below = [&](uint64_t bound) { return random() % bound; };
  ProcessBuilder builder;
  format::ProcessFile& file = builder.file;
  // No thread gets this id: the main one has a role of its own, so its place among the others would matter.
  file.record.pid = 1000 + below(1000);
  file.record.start_unix_ns += below(3) * kMs;
  file.record.ending = static_cast<format::Ending>(below(4));
  file.record.signal = 15;
  file.warnings.push_back({{below(5)}, std::string(below(3), 'w')});
  builder.AddModule(below(2) == 0 ? "/lib/libc.so.6" : "/usr/lib/libc.so.6", "libc-id");
  builder.AddModule("/opt/example/plugin.so", "");
  std::ranges::shuffle(file.modules, random);

  std::vector<FunctionKey> real;
  for (uint32_t i = 0; i < 12; ++i) {
    const FunctionKey key = real.emplace_back(format::MakeFunctionKey(i % 3, 0x10 * (i / 3)));
    const auto tier = static_cast<format::Tier>(below(4));
    if (below(3) > 0)
      file.functions.push_back({key, static_cast<uint32_t>(below(3)), tier, below(9) == 0, 0});
    for (uint64_t names = below(3); names > 0; --names) {
      const std::string name = below(6) == 0 ? "__libc_start_main" : std::string(1, 'a' + below(5));
      file.symbols.push_back({{key, static_cast<uint32_t>(below(2)), 0}, name});
    }
  }
  std::vector<FunctionKey> frames = real;
  frames.insert(frames.end(), {FunctionKey::kUnknownCallers, FunctionKey::kUnknownCode});
  const auto random_path = [&] {
    ProcessBuilder::Path path(below(6));
    for (FunctionKey& frame : path) frame = frames[below(frames.size())];
    return path;
  };

  for (uint64_t threads = 1 + below(3); threads > 0; --threads) {
    builder.AddThread();
    format::Thread& thread = builder.thread();
    thread.record.running = below(2);
    thread.timings[0].self_ns = below(50 * kMs);
    for (uint64_t n = below(15); n > 0; --n) {
      ProcessBuilder::Path path = random_path();
      path.push_back(real[below(real.size())]);
      builder.Time(path, below(100), static_cast<int64_t>(below(500 * kMs)) - 20 * kMs);
    }
    for (uint64_t n = below(15); n > 0; --n) {
      const uint32_t timing = below(thread.timings.size());
      builder.Sample(timing, random_path(), below(20));
    }
    const auto any_time = [&] { return below(2) * below(1000 * kMs); };
    if (below(2) == 0) thread.states = {any_time(), any_time(), any_time(), any_time(), any_time()};
    for (uint64_t n = thread.states ? below(5) : 0; n > 0; --n) {
      thread.blocked.push_back({static_cast<uint32_t>(below(thread.timings.size())),
                                builder.Node(random_path()), static_cast<format::Cause>(below(6)), 0,
                                any_time(), any_time(), any_time()});
    }
    for (uint64_t n = below(4); n > 0; --n) builder.Count(real[n], below(1000));
    for (const FunctionKey frame : random_path()) thread.stack.push_back({frame});
  }
  return file;
}

std::vector<std::byte> Serialize(const format::ProcessFile& file,
                                 const std::function<void(format::RecordSink&)>& more) {
  std::vector<std::byte> bytes;
  const auto writer = std::make_unique<format::Writer>(
      [](void* context, std::span<const std::byte> part) {
        auto& all = *static_cast<std::vector<std::byte>*>(context);
        all.insert(all.end(), part.begin(), part.end());
        return true;
      },
      &bytes);
  const auto add_all = [&](const auto& records) {
    for (const auto& record : records) writer->Add(record);
  };
  writer->Add(file.record, {file.host, file.program, file.command_line, file.engine, file.clock});
  for (const format::Module& module : file.modules)
    writer->Add(module.record, {module.path, module.build_id});
  add_all(file.functions);
  for (const format::Symbol& symbol : file.symbols) writer->Add(symbol.record, {symbol.name});
  for (const format::Warning& warning : file.warnings) writer->Add(warning.record, {warning.message});
  if (file.rank) writer->Add(*file.rank);
  if (file.usage) writer->Add(*file.usage);
  add_all(file.roles);
  add_all(file.phases);
  if (file.mpi) writer->Add(file.mpi->record, {file.mpi->library});
  for (const format::Traffic& traffic : file.traffic) writer->Add(traffic.record, {traffic.function});
  add_all(file.peers);
  add_all(file.intervals);
  if (file.unrecorded.reset_ns + file.unrecorded.paused_ns + file.unrecorded.stopped_ns > 0)
    writer->Add(file.unrecorded);
  for (const format::Metric& metric : file.metrics)
    writer->Add(metric.record, {metric.name, metric.unit, metric.reason});
  for (const format::Thread& thread : file.threads) {
    writer->Add(thread.record);
    add_all(thread.nodes);
    add_all(thread.timings);
    add_all(thread.samples);
    if (thread.states) writer->Add(*thread.states);
    add_all(thread.blocked);
    add_all(thread.counts);
    add_all(thread.stack);
    add_all(thread.metric_values);
  }
  for (const format::Table& table : file.tables) {
    writer->Add(table.record, {table.name, table.title});
    for (const format::TableColumn& column : table.columns) writer->Add(column.record, {column.name});
    for (const format::TableRow& row : table.rows)
      writer->Add(row.record,
                  {AsText(std::as_bytes(std::span(row.values))), AsText(std::as_bytes(std::span(row.path)))});
  }
  if (more) more(*writer);
  writer->Finish();
  return bytes;
}

}  // namespace flip::testing
