#include "runtime/output/snapshot.h"

#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <new>
#include <utility>

#include "base/error.h"
#include "format/entry_names.h"
#include "runtime/control/recording_switch.h"
#include "runtime/os/clock.h"
#include "runtime/os/valgrind.h"
#include "runtime/os/warnings.h"
#include "runtime/output/tail_records.h"
#include "runtime/output/trace_room.h"
#include "runtime/record/threads/thread_figures.h"

namespace flip::runtime {
namespace {

using format::Ending;
using Kind = ThreadFigures::Kind;

constexpr long kNowhere = -1;
constexpr uint64_t kLongestWaitForCopiesNs = 5'000'000'000;
enum ProcessFigure : uint8_t { kWritingFigure, kPausedFigure, kStoppedFigure };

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

format::UsageRecord UsageSince(const format::UsageRecord& start, int who = RUSAGE_SELF) {
  rusage usage{};
  Syscall(SYS_getrusage, who, &usage);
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

Snapshot::Snapshot(Run run, const Controller& controller, Patcher& patcher, uint64_t start_ns)
    : run_(std::move(run)),
      controller_(controller),
      patcher_(patcher),
      host_(HostName()),
      command_line_(CommandLine()),
      mentions_(new Mentions),
      history_(new History),
      has_run_(ReserveArray<bool>(FunctionCapacity())),
      unwinder_(ReserveArray<Unwinder>(1)),
      stack_(ReserveArray<StackBuffer>(1)),
      writer_(ReserveArray<format::Writer>(1)) {
  if (has_run_ == nullptr || unwinder_ == nullptr || stack_ == nullptr || writer_ == nullptr)
    throw Error(kOutOfMemory);
  BeginProcess(start_ns);
}

void Snapshot::ResetInChild() {
  new (mentions_) Mentions;  // The parent may have been in the middle of a snapshot.
  new (&tallies_) Tallies;
  new (history_) History;
  new (&watcher_) Watcher;
  watcher_.Begin();
  Syscall(SYS_madvise, has_run_, FunctionCapacity(), MADV_DONTNEED);
  writing_ns_ = history_ns_ = serving_ns_ = reset_ns_ = 0;
  is_forked_ = true;
  run_.directory.ResetInChild();
  copies_.ResetInChild();
  copying_ns_ = 0;
  BeginProcess(MonotonicNs());
}

void Snapshot::BeginProcess(uint64_t start_ns) {
  pid_ = ProcessId();
  parent_pid_ = Syscall(SYS_getppid);
  start_ns_ = start_ns;
  usage_at_start_ = UsageSince({});
  start_unix_ns_ = ReadClockNs(CLOCK_REALTIME).value_or(0) - (MonotonicNs() - start_ns);
}

// Its CPU time counts as start-up, and its page faults and blocks are left out of the program's.
void Snapshot::CopyNextPart(uint64_t deadline_ns) {
  const uint64_t begin_cpu_ns = OwnCpuNs();
  const format::UsageRecord before = UsageSince({}, RUSAGE_THREAD);
  copies_.Step(run_.directory, deadline_ns);
  const format::UsageRecord used = UsageSince(before, RUSAGE_THREAD);
  using Usage = format::UsageRecord;
  for (const auto sum :
       {&Usage::minor_faults, &Usage::major_faults, &Usage::block_reads, &Usage::block_writes})
    usage_at_start_.*sum += used.*sum;
  copying_ns_ += OwnCpuNs() - begin_cpu_ns;
}

void Snapshot::FinishCopies() {
  const uint64_t deadline_ns = MonotonicNs() + kLongestWaitForCopiesNs;
  while (copies_.has_work()) CopyNextPart(deadline_ns);
}

long Snapshot::Write(const Occasion& occasion) {
  const uint64_t begin_cpu_ns = OwnCpuNs();
  if (occasion.resets) Reset();
  TellServices<&Service::flush>();  // First, so that the snapshot names all that they have written.
  long result = OpenRunDirectory();
  if (const long directory = result; directory >= 0) {
    run_.directory.Notice(directory);
    if (!occasion.is_last) run_.directory.Stay();
    result = WriteFileBeforeTraces(directory, occasion);
    if (occasion.is_last) run_.directory.Leave(directory);
    Syscall(SYS_close, directory);
  }
  result = UseKeptFile(result, occasion);
  if (result < 0) {
    WarnLater({"cannot write the profile ", run_.directory.path(), ": ", ErrorText(result),
               "; the last good snapshot, if any, is kept"});
  }
  if (!occasion.is_for_client) writing_ns_ += OwnCpuNs() - begin_cpu_ns;
  // There may be no later chance. They come second, so that the wait for them is in no function's time.
  if (occasion.is_last || occasion.keeps_file) FinishCopies();
  return result;
}

// Other processes may take what is freed, so each attempt frees twice as much.
long Snapshot::WriteFileBeforeTraces(long directory, const Occasion& occasion) {
  const FixedText<170> trace(FileStem().view(), format::kTraceSuffix);
  long result = WriteFile(directory, occasion);
  if (IsOutOfRoom(result) && ModuleCopies::GiveRoomBack(directory)) {
    WarnLater({"the disk or the quota is full, so the profile has given up its copies of the binaries"});
    result = WriteFile(directory, occasion);
  }
  for (uint64_t extra_bytes = 16 << 10; IsOutOfRoom(result) && extra_bytes < uint64_t{1} << 40;
       extra_bytes *= 2) {
    const uint64_t needed = std::max<uint64_t>(unstored_bytes_, 1);
    if (!TakeRoomFromTraces(directory, trace.c_str(), needed, needed + extra_bytes)) break;
    WarnLater(
        {"the disk or the quota is full, so a trace has given up its end to make room for the profile"});
    result = WriteFile(directory, occasion);
  }
  return result;
}

long Snapshot::WriteFile(long directory, const Occasion& occasion) {
  const FixedText<170> name(FileStem().view(), format::kProcessSuffix);
  const FixedText<180> temporary(name.view(), format::kTemporarySuffix);
  unstored_bytes_ = 0;
  const long file =
      Syscall(SYS_openat, directory, temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0) return file;
  BeginFile(file);
  AddProfile(occasion);
  long result = FinishFile();
  if (result < 0) unstored_bytes_ = file_bytes_ - Syscall(SYS_lseek, file, 0, SEEK_CUR);
  const long closed = Syscall(SYS_close, file);  // Network file systems report a full disk only here.
  if (result == 0) result = closed;
  if (result == 0) result = Syscall(SYS_renameat, directory, temporary.c_str(), directory, name.c_str());
  if (result < 0) Syscall(SYS_unlinkat, directory, temporary.c_str(), 0);
  return result;
}

long Snapshot::Copy(long file) {
  BeginFile(file);
  AddProfile({});
  return FinishFile();
}

long Snapshot::ListFunctions(long file) {
  BeginFile(file);
  AddProcess({});
  TellServices<&Service::add_records>(*writer_);
  DescribePatchedFunctions(*writer_);
  AddModules();
  return FinishFile();
}

// A snapshot that goes nowhere reads every sum, and so resets it.
void Snapshot::Reset() {
  BeginReset();
  patcher_.orders().ForgetMissedCalls();
  reset_ns_ = MonotonicNs() - start_ns_;
  Copy(kNowhere);
  watcher_.ForgetFigures();
  EndReset();
  // With no samples left, they are due at the full rate again.
  if (patcher_.orders().on()) RestartTimers(controller_.tick_period_ns());
}

void Snapshot::BeginFile(long file) {
  file_ = file;
  file_bytes_ = 0;
  write_result_ = 0;
  // It goes on after a failure, to learn how much room the file needs.
  const auto sink = [](void* context, std::span<const std::byte> bytes) {
    auto* snapshot = static_cast<Snapshot*>(context);
    snapshot->file_bytes_ += bytes.size();
    if (snapshot->file_ != kNowhere && snapshot->write_result_ == 0)
      snapshot->write_result_ = WriteAll(snapshot->file_, bytes);
    return true;
  };
  new (writer_) format::Writer(sink, this);
  ns_per_cycle_ = NsPerCycle();
  now_cycles_ = Cycles();
}

long Snapshot::FinishFile() {
  writer_->Finish();
  return write_result_;
}

void Snapshot::AddProfile(const Occasion& occasion) {
  watcher_.Settle(occasion.waiting_tid);
  AddProcess(occasion);
  writer_->Add(UsageSince(usage_at_start_));
  history_->Write(Totals(), *writer_);
  TellServices<&Service::add_definitions>(*writer_);
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    if (thread->threads > 0) AddThread(*thread, occasion);
  }
  AddUnrecordedTime();  // After the counts, so that it covers every pause in which they missed calls.
  TellServices<&Service::add_records>(*writer_);
  const char* farewell = farewell_;
  if (farewell != nullptr) writer_->Add(format::WarningRecord{1}, {farewell});
  writer_->Add(
      format::RestraintRecord{.stepped_aside = farewell != nullptr, .has_no_times = IsUnderValgrind()});
  AddTailJumps(*mentions_, patcher_.engine().follows_tail_calls(), *writer_);
  // Last, so that they cover a plug-in that was opened meanwhile.
  AddModules();
  mentions_->Describe(patcher_.orders(), *writer_);
  for (const Warning& warning : Warnings()) {
    if (const uint64_t occurrences = warning.occurrences)
      writer_->Add(format::WarningRecord{occurrences}, {warning.text.view()});
  }
  for (const std::string& text : ProvisionalWarnings()) writer_->Add(format::WarningRecord{1}, {text});
}

void Snapshot::ExtendHistory() {
  const uint64_t begin_cpu_ns = OwnCpuNs();
  history_->Add(Totals());
  run_.directory.Stay();  // Periodic snapshots may be disabled.
  history_ns_ += OwnCpuNs() - begin_cpu_ns;
}

format::IntervalRecord Snapshot::Totals() {
  const uint64_t unrecorded_ns = TimePausedNs() + TimeStoppedNs();
  const uint64_t wall_ns = MonotonicNs() - start_ns_;
  const Costs costs = CostsSoFar();
  format::IntervalRecord totals{.wall_ns = wall_ns,
                                .recording_ns = wall_ns - std::min(wall_ns, unrecorded_ns),
                                .program_ns = costs.program_ns,
                                .flip_ns = costs.flip_ns,
                                .promotions = patcher_.promotions(),
                                .demotions = patcher_.demotions(),
                                .target = target().value_or(-1),
                                .timed = 0,
                                .counted = 0};
  if (!patcher_.orders().on()) return totals;

  const std::span<const Function> functions = Functions();
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    const uint64_t* calls = thread->calls();
    for (FunctionId id = kFirstSledFunction; id < functions.size(); ++id) {
      if (!has_run_[id] && calls[id] != 0) has_run_[id] = true;
    }
  }
  for (FunctionId id = kFirstSledFunction; id < functions.size(); ++id) {
    if (!has_run_[id]) continue;
    const Tier tier = functions[id].tier;
    if (tier == Tier::kTimed) ++totals.timed;
    if (tier == Tier::kCounted) ++totals.counted;
  }
  return totals;
}

Snapshot::Costs Snapshot::CostsSoFar() const {
  Costs costs{.flip_ns = OwnThreadNs(), .wall_ns = MonotonicNs() - start_ns_};
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    const format::ThreadRecord record =
        CostsOf(*thread, thread->RunningCpuNs().value_or(thread->last_cpu_ns));
    const uint64_t flip_ns =
        record.calls_ns + record.control_ns + record.sampling_ns + controller_.CountingNs(*thread);
    costs.flip_ns += flip_ns;
    costs.program_ns += record.cpu_ns - std::min(record.cpu_ns, flip_ns);
  }
  return costs;
}

HelperTime Snapshot::TimeOfHelpers() const {
  HelperTime time;
  if (!is_forked_) TellServices<&Service::add_helper_time>(time);
  return time;
}

uint64_t Snapshot::OwnThreadNs() const {
  return writing_ns_ + history_ns_ + serving_ns_ + watcher_.cost_ns() + TimeOfHelpers().running_ns;
}

format::ThreadRecord Snapshot::CostsOf(const ThreadState& thread, uint64_t cpu_ns) const {
  const Spending& spending = thread.spending;
  return {.tid = static_cast<uint32_t>(thread.tid),
          .running = 0,
          .threads = thread.threads,
          .cpu_ns = cpu_ns - std::min(cpu_ns, spending.loading_ns),
          .calls_ns = controller_.CallsNs(thread) + spending.counted_labels_ns,
          .control_ns = spending.control_ns + CyclesToNs(spending.growth_cycles, NsPerCycle()),
          .sampling_ns = spending.sampling_ns + spending.switching_ns,
          .lost_events = thread.recorder.lost_events()};
}

void Snapshot::AddUnrecordedTime() {
  const format::UnrecordedRecord unrecorded{.reset_ns = reset_ns_,
                                            .paused_ns = tallies_.Recorded(kPausedFigure, TimePausedNs()),
                                            .stopped_ns = tallies_.Recorded(kStoppedFigure, TimeStoppedNs())};
  if (unrecorded.reset_ns + unrecorded.paused_ns + unrecorded.stopped_ns > 0) writer_->Add(unrecorded);
}

void Snapshot::AddProcess(const Occasion& occasion) {
  uint64_t startup_ns = TimeOfHelpers().startup_ns + copying_ns_;
  for (const ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    startup_ns += thread->spending.loading_ns;
  }
  writer_->Add(
      format::ProcessRecord{.pid = pid_,
                            .parent_pid = parent_pid_,
                            .start_unix_ns = start_unix_ns_,
                            .wall_ns = MonotonicNs() - start_ns_,
                            .target = target().value_or(-1),
                            .ending = occasion.ending,
                            .signal = occasion.signal,
                            .timed_call_ns = controller_.costs().timed_ns,
                            .startup_ns = startup_ns,
                            .writing_ns = tallies_.Recorded(kWritingFigure, OwnThreadNs())},
      {host_, Modules().front()->path, command_line_, run_.engine, ClockIsTsc() ? "tsc" : "monotonic"});
}

void Snapshot::AddThread(ThreadState& thread, const Occasion& occasion) {
  const Recorder& recorder = thread.recorder;
  // In this order, since samples refer to timings and both to nodes.
  const uint32_t samples = thread.samples.tallies().size();
  const uint32_t timings = recorder.timings().size();
  const uint32_t nodes = recorder.tree().size();
  const std::optional<uint64_t> running_cpu_ns = thread.RunningCpuNs();
  const uint64_t cpu_ns = running_cpu_ns.value_or(thread.last_cpu_ns);
  const ThreadFigures figures(thread, running_cpu_ns ? std::optional(now_cycles_) : std::nullopt);

  format::ThreadRecord record = CostsOf(thread, UnpausedCpuNs(thread, cpu_ns));
  record.running = running_cpu_ns.has_value();
  format::PaceRecord pace{.counting_ns = controller_.CountingNs(thread),
                          .checked_ns = thread.sampler.paced().checked_ns,
                          .in_step_ns = thread.sampler.InStepNs()};
  uint64_t part = 0;
  for (uint64_t* sum : {&record.cpu_ns, &record.calls_ns, &record.control_ns, &record.sampling_ns,
                        &record.lost_events, &pace.counting_ns, &pace.checked_ns, &pace.in_step_ns})
    *sum = figures.Recorded(Kind::kCosts, part++, *sum);
  writer_->Add(record);
  writer_->Add(pace);
  if (thread.starter != nullptr) writer_->Add(format::OriginRecord{thread.starter->index, 0});
  for (uint32_t i = 0; i < nodes; ++i) {
    const Node& node = recorder.tree()[i];
    writer_->Add(format::NodeRecord{mentions_->Add(node.function), node.parent, node.context != node.index});
  }
  for (uint32_t i = 0; i < timings; ++i) {
    const Timing& timing = recorder.timings()[i];
    const auto self_cycles =
        static_cast<double>(figures.Recorded(Kind::kSelfCycles, i, figures.WholeSelfCycles(i)));
    const NodeIndex node = std::atomic_ref(recorder.timings()[i].node).load(std::memory_order_relaxed);
    writer_->Add(format::TimingRecord{node < nodes ? node : timing.first_node, 0,
                                      figures.Recorded(Kind::kTimedCalls, i, timing.calls),
                                      static_cast<int64_t>(self_cycles * ns_per_cycle_)});
  }
  TellServices<&Service::add_thread_records>(thread, timings, nodes, *writer_);
  for (uint32_t i = 0; i < samples; ++i) {
    const SampleTally& tally = thread.samples.tallies()[i];
    const format::SampleRecord sample{tally.timing,
                                      tally.node,
                                      figures.Recorded(Kind::kSamples, i, tally.samples),
                                      figures.Recorded(Kind::kWeight, i, tally.weight.ns),
                                      figures.Recorded(Kind::kCpuWeight, i, tally.weight.cpu_ns),
                                      figures.Recorded(Kind::kSquares, i, tally.squares_us2)};
    if (sample.samples > 0) writer_->Add(sample);
  }
  AddTailNodes(recorder, nodes, timings, *writer_);
  const uint32_t call_sites = thread.samples.addresses().Write(nodes, *writer_);
  const auto mention = [&](FunctionKey function) { return mentions_->Add(function); };
  watcher_.Write(thread, {nodes, timings, call_sites}, mention, *writer_);
  const std::span<const Function> functions = Functions();
  for (FunctionId id = kProbeFunction + 1; id < functions.size(); ++id) {
    const uint64_t whole = thread.calls()[id];
    if (const uint64_t calls = whole > 0 ? figures.Recorded(Kind::kCalls, id, whole) : 0)
      writer_->Add(format::CountRecord{mentions_->Add(functions[id].key), calls});
  }

  if (!running_cpu_ns || occasion.ending == Ending::kExit || occasion.ending == Ending::kExec) return;
  // Without ticks a thread notes its stack only when a signal ends the process.
  const bool is_stale = !patcher_.orders().on() && occasion.ending != Ending::kSignal;
  for (const FunctionKey function : thread.tid == occasion.waiting_tid
                                        ? RecordedStack(thread, *stack_)
                                        : CurrentStack(thread, *unwinder_, *stack_, is_stale)) {
    writer_->Add(format::StackFrameRecord{mentions_->Add(function)});
  }
}

void Snapshot::AddModules() {
  for (const Module* module : Modules()) {
    writer_->Add(format::ModuleRecord{module->sleds.functions.size()}, {module->path, module->build_id});
    if (!module->patched && !FunctionsOf(*module).empty() && run_.engine == "compiler-rt") {
      const FixedText<600> message(module->path,
                                   " is only sampled, since compiler-rt does not know its sleds; ",
                                   "build it with `flip cc --engine compiler-rt` and Clang 20 or later");
      writer_->Add(format::WarningRecord{1}, {message.view()});
    }
  }
}

}  // namespace flip::runtime
