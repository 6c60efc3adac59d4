#include "runtime/services/metrics/thread_counters.h"

#include <algorithm>
#include <cerrno>
#include <new>

#include "runtime/os/clock.h"
#include "runtime/os/signals.h"
#include "runtime/os/system.h"
#include "runtime/record/threads/observer.h"

namespace flip::runtime {
namespace {

// Without a store in the usual case, since all threads share the word.
void SetBit(std::atomic<uint32_t>& bits, uint32_t bit) {
  if ((bits.load(std::memory_order_relaxed) >> bit & 1) == 0) bits |= 1U << bit;
}

// Opening counters costs as much as a short thread itself, so a stream of those must partly go without.
bool CanAffordCounters(const ThreadState& thread) {
  constexpr uint64_t kAllowanceNs = 20'000'000;
  return metrics.cpu_ns_per_opening_ns == 0 ||
         MetricsOf(thread).opening_ns <= kAllowanceNs + thread.last_cpu_ns / metrics.cpu_ns_per_opening_ns;
}

template <typename Step>
void PayForCounters(ThreadState& thread, Step step) {
  const uint64_t begin_ns = OwnCpuNs();
  step();
  const uint64_t cost_ns = OwnCpuNs() - begin_ns;
  MetricsOf(thread).opening_ns += cost_ns;
  thread.spending.control_ns += cost_ns;
}

}  // namespace

void ThreadCounters::Begin() {
  const BlockedSignals blocked;
  End();
  begun_ = true;
  if (!Allocate()) return;
  data_->owner = ThreadId();
  OpenFiles();
  reads_ = true;
  Skip();
}

void ThreadCounters::End() {
  begun_ = reads_ = false;
  if (data_ != nullptr) CloseFiles();
}

void ThreadCounters::CloseFiles() {
  data_->sampler.End();
  data_->files.Close();
}

bool ThreadCounters::Borrow(const ThreadCounters& owner) {
  reads_ = owner.reads_ && Allocate();
  if (reads_) data_->files = owner.data_->files;
  return reads_ && data_->files.is_open();
}

bool ThreadCounters::Allocate() {
  if (data_ != nullptr) return true;
  void* memory = ReservePages(sizeof(Data));
  if (memory == nullptr) {
    NoteLoss(kOutOfMemory);
    return false;
  }
  data_ = new (memory) Data;
  return Grow(0);
}

void ThreadCounters::OpenFiles() {
  const long result = data_->files.Open();
  data_->sampler.Begin(data_->files);
  if (result == -EMFILE) {
    NoteLoss("there were too few descriptors for every thread's counters; raise `ulimit -n`");
  } else if (result < 0) {
    NoteLoss("the kernel refused to start a thread's counters");
  }
}

void ThreadCounters::Read() {
  const MetricPlan& plan = *metrics.plan;
  Data& data = *data_;
  for (uint32_t i = 0; i < plan.socket_count; ++i) data.now[plan.first_socket_word + i] = SocketCount(i);
  if (!data.files.is_open() || data.files.Read(data.now)) return;

  // The child of a vfork has closed only its own copies, and its parent goes on with this object.
  if (data.owner != ThreadId()) return;
  const BlockedSignals blocked;
  NoteLoss("the program closed the counters' descriptors, so they had to start again");
  CloseFiles();
  OpenFiles();
  if (data.files.is_open()) data.files.Read(data.now);
  std::copy_n(data.now.begin(), plan.first_socket_word, data.last.begin());
}

void ThreadCounters::Charge(uint32_t timing) {
  if (!reads_) return;
  Read();
  const bool grows = timing >= rows();
  if (grows && !Grow(timing)) return Skip();

  const MetricPlan& plan = *metrics.plan;
  Data& data = *data_;
  const std::span<int64_t> row = Row(timing);
  const auto charge = [&](uint32_t word, uint64_t own_share) {
    const uint64_t step = data.now[word] - data.last[word];
    data.last[word] = data.now[word];
    row[word] += static_cast<int64_t>(step - own_share);
    return step;
  };
  for (uint32_t index = 0; index < plan.group_count; ++index) {
    const MetricPlan::Group& group = plan.all_groups[index];
    const uint64_t enabled_ns = charge(group.first_word + MetricPlan::kEnabledWord, 0);
    const uint64_t running_ns = charge(group.first_word + MetricPlan::kRunningWord, 0);
    if (running_ns < enabled_ns) SetBit(metrics.groups_that_waited, index);
    if (running_ns == 0) continue;
    SetBit(metrics.groups_that_ran, index);
    const uint32_t first = group.first_word + MetricPlan::kFirstCountWord;
    for (uint32_t word = first; word < first + group.counters; ++word)
      charge(word, metrics.own_share[word].load(std::memory_order_relaxed));
  }
  for (uint32_t word = plan.first_socket_word; word < plan.words(); ++word) charge(word, 0);
  // Whoever places the samples skips afterwards.
  if (grows && !has_samples()) Skip();
}

void ThreadCounters::Skip() {
  if (!reads_) return;
  data_->sampler.Skip();
  Read();
  std::copy_n(data_->now.begin(), metrics.plan->words(), data_->last.begin());
}

void ThreadCounters::ForgetFigures() {
  for (uint32_t timing = 0; timing < rows(); ++timing) std::ranges::fill(Row(timing), 0);
  if (data_ != nullptr) data_->sampler.ForgetFigures();
  Skip();
}

std::span<int64_t> ThreadCounters::Row(uint32_t timing) const {
  const size_t words = metrics.plan->words();
  const unsigned chunk = ChunkOf(timing);
  return {data_->chunks[chunk] + (timing - FirstOf(chunk)) * words, words};
}

bool ThreadCounters::Grow(uint32_t timing) {
  const BlockedSignals blocked;
  while (rows() <= timing) {
    const unsigned chunk = ChunkOf(rows());
    const size_t words = size_t{FirstOf(chunk + 1) - FirstOf(chunk)} * metrics.plan->words();
    auto* memory = ReserveArray<int64_t>(words);
    if (memory == nullptr) {
      NoteLoss(kOutOfMemory);
      return false;
    }
    // A later page fault would be charged to the program.
    PrepareForWriting(reinterpret_cast<uintptr_t>(memory), reinterpret_cast<uintptr_t>(memory + words));
    data_->chunks[chunk] = memory;
    rows_.store(FirstOf(chunk + 1), std::memory_order_release);
  }
  return true;
}

void PrepareCallCounts(ThreadState& thread) {
  PrepareForWriting(reinterpret_cast<uintptr_t>(thread.calls()),
                    reinterpret_cast<uintptr_t>(thread.calls() + Functions().size()));
}

void BeginCounting(ThreadState& thread) {
  ThreadCounters& counters = MetricsOf(thread).counters;
  if (counters.begun() || !IsFollowed(thread) || !CanAffordCounters(thread)) return;
  if (thread.tid != ThreadId()) return;  // The child of a vfork.
  PayForCounters(thread, [&] {
    if (counters.rows() == 0) {
      PrepareCallCounts(thread);
      thread.recorder.Grant(Budget::kMinCreditOfDearCalls);
    }
    counters.Begin();
  });
}

void BeginThreadsMetrics(ThreadState& thread) {
  if (!metrics_service.listens) return;
  MetricsOf(thread).counters.End();  // Those of an adopted thread, whose end went unnoticed.
  BeginCounting(thread);
  if (!MetricsOf(thread).counters.begun())
    NoteLoss(
        "the overhead target did not allow counters for each of so many short threads; use --target off");
  thread.recorder.RestartClock(Cycles());
}

void EndThreadsMetrics(ThreadState& thread) {
  if (!metrics_service.listens || !MetricsOf(thread).counters.begun()) return;
  ReadMetrics(thread);
  PayForCounters(thread, [&] { MetricsOf(thread).counters.End(); });
}

void ReadMetrics(ThreadState& thread) {
  BeginCounting(thread);
  MetricsSlot& slot = MetricsOf(thread);
  slot.counters.Charge(thread.recorder.current().index);
  slot.latest_placing_cycles = 0;
  if (!slot.counters.has_samples()) return;

  // A longer step was probably descheduled, which is no cost of FLIP's.
  constexpr uint64_t kMaxPlacingCycles = 1'000'000;
  const uint64_t begin = Cycles();
  thread.spending.control_ns += slot.counters.PlaceSamples(thread.recorder);
  slot.counters.Skip();
  slot.latest_placing_cycles = std::min(Cycles() - begin, kMaxPlacingCycles);
  slot.placing_cycles += slot.latest_placing_cycles;
  thread.recorder.Discount(slot.latest_placing_cycles);
}

void SettleMetrics(ThreadState& thread, uintptr_t sp) {
  if (!MetricsOf(thread).counters.has_samples() || !thread.recorder.TryAcquire(sp)) return;
  ReadMetrics(thread);
  thread.recorder.Release();
}

void SkipOwnMetrics(ThreadState& thread) { MetricsOf(thread).counters.Skip(); }

}  // namespace flip::runtime
