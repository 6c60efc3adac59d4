#include "runtime/services/metrics/metrics.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/settings.h"
#include "runtime/control/calibration.h"
#include "runtime/control/recording_switch.h"
#include "runtime/modules/loader.h"
#include "runtime/os/clock.h"
#include "runtime/os/helper_process.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"
#include "runtime/services/metrics/records.h"

namespace flip::runtime {
namespace {

[[noreturn]] void Refuse(const std::string& fault) { throw Error(kMetricsVariable + (": " + fault)); }

const MetricPlan& MakePlan(const std::string& names) {
  const std::string helper = InstalledPath(kPapiHelper);
  if (Syscall(SYS_faccessat, AT_FDCWD, helper.c_str(), X_OK) < 0)
    Refuse(helper + " is missing; install PAPI and build FLIP again");

  HelperCall call{.words = {helper.c_str(), "plan", names.c_str()}};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("LD_PRELOAD=")) call.environment.push_back(*variable);
  }

  const std::span<const std::byte> output = RunHelper(std::move(call)).output;
  const auto* plan = reinterpret_cast<const MetricPlan*>(output.data());
  if (output.size() != sizeof(MetricPlan) || !plan->finished)
    Refuse(helper + " has failed; run it with the argument `list` to see why");
  if (plan->error[0] != 0) Refuse(plan->error.data());
  return *plan;
}

void Append(std::string& list, const MetricPlan::Metric& metric) {
  list.append(list.empty() ? "" : ", ").append(metric.name.data());
}

void WarnOfShortcomings(const MetricPlan& plan) {
  std::map<std::string_view, std::string> unavailable;
  std::string taking_turns;
  for (const MetricPlan::Metric& metric : plan.metrics()) {
    if (metric.why_unavailable[0] != 0) Append(unavailable[metric.why_unavailable.data()], metric);
    if (metric.what_it_lacks[0] != 0)
      WarnLater({kMetricsVariable, ": ", metric.name.data(), " is partial: ", metric.what_it_lacks.data()});
    if (metric.takes_turns) Append(taking_turns, metric);
  }
  for (const auto& [reason, names] : unavailable)
    WarnLater({kMetricsVariable, ": cannot count ", names, ": ", reason});
  if (!taking_turns.empty()) {
    WarnLater({kMetricsVariable, ": too many events at once for this processor, so these take turns and ",
               "their values are estimates: ", taking_turns});
  }
}

// Has flip-papi turn the value of FLIP_METRICS into a plan, and warns of what cannot be counted.
void Prepare(const Settings& settings, bool /*before_main*/) {
  if (settings.metrics.empty()) return;
  const MetricPlan& plan = MakePlan(settings.metrics);
  constexpr double kShareOfTarget = 0.3;
  constexpr double kLeastShare = 0.003;
  if (settings.target) {
    metrics.cpu_ns_per_opening_ns =
        static_cast<uint64_t>(1 / std::max(*settings.target * kShareOfTarget, kLeastShare));
  }
  // At about 5 µs each, samples of events take a tenth of the target.
  constexpr double kEventSampleNsPerShare = 50'000;
  constexpr double kLeastTarget = 0.01;
  constexpr double kMostTarget = 0.1;
  metrics.cpu_ns_per_event_sample = static_cast<uint64_t>(
      kEventSampleNsPerShare / std::clamp(settings.target.value_or(1), kLeastTarget, kMostTarget));
  WarnOfShortcomings(plan);
  metrics.plan = &plan;
  if (plan.words() > 0) ListenToCalls(metrics_service);
}

// The calling thread's real state, given one that may be a scratch state. Null if it has none.
ThreadState* OwnState(ThreadState* current) {
  if (current == nullptr || current->status != ThreadState::Status::kScratch) return current;
  ThreadState* state = FirstThread();
  while (state != nullptr && (state->tid != ThreadId() || state->status != ThreadState::Status::kRunning))
    state = state->next;
  return state;
}

// What has been counted and spent so far was FLIP's start-up.
void ForgetStartUp(Profiler& /*profiler*/) {
  ThreadState* thread = metrics_service.listens ? OwnState(current_thread) : nullptr;
  if (thread == nullptr) return;
  thread->spending.control_ns -= std::exchange(MetricsOf(*thread).opening_ns, 0);
  PrepareCallCounts(*thread);
  MetricsOf(*thread).counters.ForgetFigures();
}

// Between the readings of empty calls the counters see nothing but FLIP, which gives its own share of each.
// Such a call takes microseconds, so a few must do.
double TimeProbe(Engine& engine, ThreadState* caller) {
  constexpr uint64_t kCalls = 4;
  constexpr uint64_t kWeightOfPast = 3;
  ThreadState* own = metrics_service.listens ? OwnState(caller) : nullptr;
  if (own == nullptr) return 0;
  BeginCounting(*own);
  ThreadCounters& counters = MetricsOf(*current_thread).counters;
  if (!counters.Borrow(MetricsOf(*own).counters)) return 0;

  const bool was_paused = metrics.paused;
  std::array<Reading, kCalibrationRounds + 1> readings;
  engine.RunProbe(Tier::kTimed, 1);
  readings[0] = counters.last_reading();
  size_t round = 0;
  const double round_ns = MedianNs([&] {
    engine.RunProbe(Tier::kTimed, kCalls);
    readings[++round] = counters.last_reading();
  });
  for (uint32_t word = 0; word < metrics.plan->first_socket_word && !was_paused && !metrics.paused; ++word) {
    std::array<uint64_t, kCalibrationRounds> steps{};
    for (size_t i = 0; i < steps.size(); ++i) steps[i] = readings[i + 1][word] - readings[i][word];
    std::ranges::sort(steps);
    const uint64_t share = steps[steps.size() / 2] / (2 * kCalls);
    const uint64_t past = metrics.own_share[word];
    metrics.own_share[word] = past == 0 ? share : (kWeightOfPast * past + share) / (kWeightOfPast + 1);
  }
  return round_ns / kCalls;
}

void SwitchRecording(bool records) {
  if (!metrics_service.listens) return;
  for (uint32_t i = 0; i < metrics.plan->socket_count; ++i) {
    metrics.sockets_at_pause[i] = SocketCount(i);
    if (records) metrics.sockets_left_out[i] = metrics.plan->socket_counts[i] - metrics.sockets_at_pause[i];
  }
  metrics.paused = !records;
  for (const ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next)
    MetricsOf(*thread).counters.FollowPause();
}

void TendCounters(ThreadState& thread) {
  if (!metrics_service.listens) return;
  MetricsSlot& slot = MetricsOf(thread);
  // A switch on the snapshot thread cannot reach the counters' descriptors, so each thread follows here.
  if (RecordingSwitches() > 0) slot.counters.FollowPause();
  slot.counters.FollowRates(thread.last_cpu_ns);
  // The tick accounts for all of its own time, so for that of its reading too.
  const uint64_t in_tick = std::exchange(slot.latest_placing_cycles, 0);
  thread.recorder.Discount(-in_tick);
  thread.spending.control_ns += CyclesToNs(std::exchange(slot.placing_cycles, 0) - in_tick, NsPerCycle());
}

// The inherited descriptors count the parent's threads.
void DropThread(ThreadState& thread) {
  if (metrics_service.listens) MetricsOf(thread).counters.End();
}

// The child goes on with its parent's state if a signal handler forked in the middle of an event.
void ForgetParentsFigures(Profiler& /*profiler*/) {
  if (!metrics_service.listens || current_thread == nullptr) return;
  MetricsSlot& slot = MetricsOf(*current_thread);
  slot.opening_ns = 0;
  new (&slot.tallies) Tallies;
  new (&slot.sample_tallies) Tallies;
  slot.counters.ForgetFigures();
}

void AddHelperTime(HelperTime& time) {
  if (metrics.plan == nullptr) return;
  time.startup_ns += metrics.plan->planning_ns;
  time.running_ns += metrics.plan->polling_ns;
}

}  // namespace

constinit Service metrics_service = {.slot_bytes = sizeof(MetricsSlot),
                                     .prepare = Prepare,
                                     .started = ForgetStartUp,
                                     .begin_thread = BeginThreadsMetrics,
                                     .end_thread = EndThreadsMetrics,
                                     .read_meter = ReadMetrics,
                                     .skip_meter = SkipOwnMetrics,
                                     .settle_meter = SettleMetrics,
                                     .time_probe = TimeProbe,
                                     .tick = TendCounters,
                                     .switch_recording = SwitchRecording,
                                     .drop_thread = DropThread,
                                     .in_child = ForgetParentsFigures,
                                     .add_helper_time = AddHelperTime,
                                     .add_definitions = AddMetricRecords,
                                     .add_thread_records = AddMetricValues};

}  // namespace flip::runtime
