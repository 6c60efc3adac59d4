#include "runtime/output/snapshot.h"

#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <new>
#include <utility>

#include "base/error.h"
#include "runtime/metrics/records.h"
#include "runtime/os/clock.h"
#include "runtime/os/warnings.h"
#include "runtime/output/record_sources.h"
#include "runtime/record/pauses.h"

namespace flip::runtime {
namespace {

using format::Ending;

uint64_t HashOf(FunctionKey function) { return Scatter(static_cast<uint64_t>(function)); }

std::string HostName() {
  utsname names{};
  uname(&names);
  std::string host = names.nodename;
  std::ranges::replace(host, '/', '_');
  return host;
}

std::string CommandLine() {
  std::string buffer(size_t{16} << 10, 0);
  const std::string_view words = ReadSmallFile("/proc/self/cmdline", buffer);
  return std::string(words.substr(0, words.size() - (words.ends_with('\0') ? 1 : 0)));
}

format::UsageRecord UsageSince(const format::UsageRecord& start) {
  rusage usage{};
  Syscall(SYS_getrusage, RUSAGE_SELF, &usage);
  const auto ns = [](timeval time) -> uint64_t { return (time.tv_sec * 1'000'000 + time.tv_usec) * 1000; };
  return {.user_ns = ns(usage.ru_utime) - start.user_ns,
          .system_ns = ns(usage.ru_stime) - start.system_ns,
          .max_resident_bytes = static_cast<uint64_t>(usage.ru_maxrss) << 10,
          .minor_faults = usage.ru_minflt - start.minor_faults,
          .major_faults = usage.ru_majflt - start.major_faults,
          .block_reads = usage.ru_inblock - start.block_reads,
          .block_writes = usage.ru_oublock - start.block_writes,
          .voluntary_switches = usage.ru_nvcsw - start.voluntary_switches,
          .involuntary_switches = usage.ru_nivcsw - start.involuntary_switches};
}

}  // namespace

Snapshot::Snapshot(Run run, const Controller& controller, uint64_t start_ns)
    : run_(std::move(run)),
      controller_(controller),
      host_(HostName()),
      command_line_(CommandLine()),
      mentions_(new Table<Mention>),
      unwinder_(ReserveArray<Unwinder>(1)),
      stack_(ReserveArray<StackBuffer>(1)),
      writer_(ReserveArray<format::Writer>(1)) {
  if (unwinder_ == nullptr || stack_ == nullptr || writer_ == nullptr) throw Error(kOutOfMemory);
  BeginProcess(start_ns);
}

void Snapshot::ResetInChild() {
  new (mentions_) Table<Mention>;  // The parent may have been in the middle of a snapshot.
  writing_ns_ = 0;
  is_forked_ = true;
  BeginProcess(MonotonicNs());
}

void Snapshot::BeginProcess(uint64_t start_ns) {
  pid_ = ProcessId();
  parent_pid_ = Syscall(SYS_getppid);
  start_ns_ = start_ns;
  usage_at_start_ = UsageSince({});
  start_unix_ns_ = ReadClockNs(CLOCK_REALTIME).value_or(0) - (MonotonicNs() - start_ns);
}

void Snapshot::Write(const Occasion& occasion) {
  const uint64_t begin_cpu_ns = OwnCpuNs();
  long result = run_.directory.Open();
  if (const long directory = result; directory >= 0) {
    result = WriteFile(directory, occasion);
    Syscall(SYS_close, directory);
  }
  if (result < 0) {
    WarnLater({"cannot write the profile ", run_.directory.path(), ": ", ErrorText(result),
               "; the last good snapshot, if any, is kept"});
  }
  writing_ns_ += OwnCpuNs() - begin_cpu_ns;
}

long Snapshot::WriteFile(long directory, const Occasion& occasion) {
  // The start time tells apart the programs that one process runs through exec.
  const FixedText<160> name(host_, ".", pid_, ".", start_unix_ns_, format::kProcessSuffix);
  const FixedText<170> temporary(name.view(), ".tmp");
  file_ = Syscall(SYS_openat, directory, temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file_ < 0) return file_;

  const auto sink = [](void* context, std::span<const std::byte> bytes) {
    auto* snapshot = static_cast<Snapshot*>(context);
    return (snapshot->write_result_ = WriteAll(snapshot->file_, bytes)) == 0;
  };
  new (writer_) format::Writer(sink, this);
  ns_per_tick_ = NsPerTick();
  now_ticks_ = Ticks();
  AddProcess(occasion);
  writer_->Add(UsageSince(usage_at_start_));
  AddMetricRecords(*writer_);
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    if (thread->threads > 0) AddThread(*thread, occasion);
  }
  AddRecordsOfSources(*writer_);
  // Last, so that they cover a plug-in that was opened meanwhile.
  AddFunctions();
  for (const Warning& warning : Warnings()) {
    if (const uint64_t occurrences = warning.occurrences)
      writer_->Add(format::WarningRecord{occurrences}, {warning.text.view()});
  }
  for (const std::string& text : ProvisionalWarnings()) writer_->Add(format::WarningRecord{1}, {text});

  long result = writer_->Finish() ? 0 : write_result_;
  const long closed = Syscall(SYS_close, file_);  // Network file systems report a full disk only here.
  if (result == 0) result = closed;
  if (result == 0) result = Syscall(SYS_renameat, directory, temporary.c_str(), directory, name.c_str());
  if (result < 0) Syscall(SYS_unlinkat, directory, temporary.c_str(), 0);
  return result;
}

void Snapshot::AddProcess(const Occasion& occasion) {
  // flip-papi's time counts as FLIP's in the process that started it.
  const MetricPlan* plan = is_forked_ ? nullptr : metrics.plan;
  uint64_t startup_ns = plan != nullptr ? plan->planning_ns : 0;
  for (const ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    startup_ns += thread->spending.loading_ns;
  }
  writer_->Add(
      format::ProcessRecord{.pid = pid_,
                            .parent_pid = parent_pid_,
                            .start_unix_ns = start_unix_ns_,
                            .wall_ns = MonotonicNs() - start_ns_,
                            .target = run_.target.value_or(-1),
                            .ending = occasion.ending,
                            .signal = occasion.signal,
                            .timed_call_ns = controller_.costs().timed_ns,
                            .startup_ns = startup_ns,
                            .writing_ns = writing_ns_ + (plan != nullptr ? plan->polling_ns.load() : 0)},
      {host_, Modules().front()->path, command_line_, run_.engine, ClockIsTsc() ? "tsc" : "monotonic"});
}

void Snapshot::AddThread(ThreadState& thread, const Occasion& occasion) {
  const Recorder& recorder = thread.recorder;
  // In this order, since samples refer to timings and both to places.
  const uint32_t samples = recorder.samples().size();
  const uint32_t timings = recorder.timings().size();
  const uint32_t places = recorder.tree().size();
  const std::optional<uint64_t> running_cpu_ns = thread.RunningCpuNs();
  const uint64_t cpu_ns = running_cpu_ns.value_or(thread.last_cpu_ns);
  const RecordedFigures figures(recorder, thread.calls(),
                                running_cpu_ns ? std::optional(now_ticks_) : std::nullopt);

  writer_->Add(format::ThreadRecord{
      .tid = static_cast<uint32_t>(thread.tid),
      .running = running_cpu_ns.has_value(),
      .threads = thread.threads,
      .cpu_ns = cpu_ns - std::min(cpu_ns, thread.spending.loading_ns),
      .calls_ns = controller_.CallsNs(thread) + thread.spending.counted_labels_ns,
      .control_ns = thread.spending.control_ns + TicksToNs(thread.spending.growth_ticks, ns_per_tick_),
      .sampling_ns = thread.spending.sampling_ns,
      .lost_events = recorder.lost_events()});
  for (uint32_t i = 0; i < places; ++i) {
    const Place& place = recorder.tree()[i];
    writer_->Add(format::PlaceRecord{Mentioned(place.function), place.parent, place.context != place.index});
  }
  for (uint32_t i = 0; i < timings; ++i) {
    const Timing& timing = recorder.timings()[i];
    const auto self_ticks = static_cast<double>(figures.SelfTicks(i));
    writer_->Add(format::TimingRecord{timing.place, 0, figures.TimedCalls(i),
                                      static_cast<int64_t>(self_ticks * ns_per_tick_)});
  }
  AddMetricValues(thread.counters, timings, *writer_);
  for (uint32_t i = 0; i < samples; ++i) {
    const SampleTally& tally = recorder.samples()[i];
    writer_->Add(format::SampleRecord{tally.timing, tally.place, tally.samples, tally.weight_ns});
  }
  const std::span<const Function> functions = Functions();
  for (FunctionId id = kProbeFunction + 1; id < functions.size(); ++id) {
    if (const uint64_t calls = figures.Calls(id))
      writer_->Add(format::CountRecord{Mentioned(functions[id].key), calls});
  }

  if (!running_cpu_ns || occasion.ending == Ending::kExit || occasion.ending == Ending::kExec) return;
  for (const FunctionKey function : thread.tid == occasion.waiting_tid
                                        ? RecordedStack(thread, *stack_)
                                        : CurrentStack(thread, *unwinder_, *stack_)) {
    writer_->Add(format::StackFrameRecord{Mentioned(function)});
  }
}

void Snapshot::AddFunctions() {
  for (const Module* module : Modules()) {
    writer_->Add(format::ModuleRecord{module->sleds.functions.size()}, {module->path, module->build_id});
    if (!module->patched && !FunctionsOf(*module).empty() && run_.engine == "compiler-rt") {
      const FixedText<600> message(module->path,
                                   " is only sampled, since compiler-rt does not know its sleds; ",
                                   "build it with `flip cc --engine compiler-rt` and Clang 20 or later");
      writer_->Add(format::WarningRecord{1}, {message.view()});
    }
  }

  std::array<uint64_t, kMaxModules / 64> modules_mentioned{};
  for (uint32_t i = 0; i < mentions_->size(); ++i) {
    const FunctionKey key = (*mentions_)[i].function;
    const Module& module = *Modules()[format::ModuleOf(key)];
    uint64_t& word = modules_mentioned[module.index / 64];
    const uint64_t bit = uint64_t{1} << module.index % 64;
    if ((std::exchange(word, word | bit) & bit) == 0) AddSymbols(module);

    const FunctionId id = module.patched ? FunctionAt(module, format::AddressOf(key)) : kNoFunction;
    if (id == kNoFunction) continue;
    const Tier tier = Functions()[id].tier;
    writer_->Add(format::FunctionRecord{key, Functions()[id].tier_changes, tier, tier == Tier::kSampled, 0});
  }
}

void Snapshot::AddSymbols(const Module& module) {
  const auto add = [&](std::string_view name, uint64_t address, bool global) {
    const FunctionKey key = format::MakeFunctionKey(module.index, address);
    if (IsMentioned(key)) writer_->Add(format::SymbolRecord{key, global, 0}, {name});
  };
  if (module.image && module.saved_symbols == nullptr) {
    for (size_t i = 0; i < module.image->symbol_count(); ++i) {
      if (!IsMentioned(format::MakeFunctionKey(module.index, module.image->SymbolAddress(i)))) continue;
      if (const auto symbol = module.image->FunctionSymbol(i))
        add(symbol->name, symbol->address, symbol->global);
    }
  }
  // Not an `else`: the module may have been closed during that loop.
  if (const std::vector<SavedSymbol>* symbols = module.saved_symbols) {
    for (const SavedSymbol& symbol : *symbols) add(symbol.name, symbol.address, symbol.global);
  }
}

FunctionKey Snapshot::Mentioned(FunctionKey function) {
  if (!format::IsMarker(function) && !IsMentioned(function))
    mentions_->Add({HashOf(function), nullptr, function});
  return function;
}

bool Snapshot::IsMentioned(FunctionKey function) const {
  return mentions_->Find(HashOf(function),
                         [&](const Mention& mention) { return mention.function == function; }) != nullptr;
}

}  // namespace flip::runtime
