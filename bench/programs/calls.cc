// What one call of an empty function costs in each tier. `bench/run calls` runs each group of cases under the
// settings that put FunctionWithSleds in the tier that the group is named for.

#include <benchmark/benchmark.h>

#include <chrono>
#include <vector>

#include "base/lists.h"

extern "C" {
void FunctionWithoutSleds();
void OtherFunctionWithoutSleds();
void FunctionWithSleds();
void FunctionWithIdleSleds();
void OtherFunctionWithIdleSleds();
}

namespace {

constexpr int kCallsPerBatch = 20'000;

[[gnu::always_inline]] inline void TwoRdtsc() { asm volatile("rdtsc; rdtsc" ::: "rax", "rdx"); }

// Every instance is the same loop at the same alignment, around a direct call.
template <void (*Call)()>
[[gnu::noinline, gnu::aligned(64)]] void Batch() {
  for (int i = 0; i < kCallsPerBatch; ++i) Call();
}

double NanosecondsPerCall(void (*batch)()) {
  const auto begin = std::chrono::steady_clock::now();
  batch();
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - begin;
  return time.count() / kCallsPerBatch;
}

// The speed of a shared machine drifts by more than the differences sought, so each batch is compared only
// with the batch of the base that follows it. Medians drop the batches that were interrupted.
void Compare(benchmark::State& state, void (*subject)(), void (*base)()) {
  std::vector<double> subject_ns, base_ns, extra_ns, ratios;
  for ([[maybe_unused]] auto iteration : state) {
    subject_ns.push_back(NanosecondsPerCall(subject));
    base_ns.push_back(NanosecondsPerCall(base));
    extra_ns.push_back(subject_ns.back() - base_ns.back());
    ratios.push_back(subject_ns.back() / base_ns.back());
    state.SetIterationTime(subject_ns.back() * kCallsPerBatch * 1e-9);
  }
  const auto report = [&](const char* name, const std::vector<double>& values) {
    state.counters[name] = benchmark::Counter(flip::Median(values), benchmark::Counter::kAvgThreads);
  };
  report("ns", subject_ns);
  report("base_ns", base_ns);
  report("extra_ns", extra_ns);
  report("ratio", ratios);
}

struct Case {
  const char* name;  // Ends with the subject and the base.
  void (*subject)();
  void (*base)();
  int threads = 1;  // The most that call at once.
};

constexpr Case kCases[] = {
    {"Reference/no_sled/no_sled", Batch<OtherFunctionWithoutSleds>, Batch<FunctionWithoutSleds>},
    {"Reference/idle_sled/no_sled", Batch<FunctionWithIdleSleds>, Batch<FunctionWithoutSleds>},
    {"Reference/idle_sled/idle_sled", Batch<OtherFunctionWithIdleSleds>, Batch<FunctionWithIdleSleds>},
    {"Reference/two_rdtsc/two_rdtsc", Batch<TwoRdtsc>, Batch<TwoRdtsc>},
    {"Off/idle_sled", Batch<FunctionWithSleds>, Batch<FunctionWithIdleSleds>},
    {"Counted/idle_sled", Batch<FunctionWithSleds>, Batch<FunctionWithIdleSleds>, 2},
    {"Timed/two_rdtsc", Batch<FunctionWithSleds>, Batch<TwoRdtsc>, 2},
};

}  // namespace

int main(int argc, char** argv) {
  for (const Case& each : kCases) {
    benchmark::RegisterBenchmark(each.name, Compare, each.subject, each.base)
        ->UseManualTime()
        ->DenseThreadRange(1, each.threads);
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
