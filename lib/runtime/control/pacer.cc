#include "runtime/control/pacer.h"

#include <algorithm>
#include <utility>

#include "runtime/os/schedule.h"

namespace flip::runtime {
namespace {

// The pause between visits doubles while no thread gets its first event. It grows further while the threads
// use too little CPU time to pay for a visit.
constexpr uint64_t kShortestPauseNs = 40'000'000;
constexpr uint64_t kLongestPauseNs = 250'000'000;
constexpr uint64_t kIdlePauseNs = 1'000'000'000;
constexpr uint64_t kCpuNsPerVisit = 100'000'000;
constexpr uint64_t kPauseNsPerThread = 500'000;

// A thread is looked at when it has used this much CPU time since the last look.
constexpr uint64_t kLeastCpuNs = 8'000'000;
constexpr uint64_t kStepTestCpuNs = 1'000'000'000;
// A new period costs about as much as a sample.
constexpr uint64_t kSignalsPerPeriod = 100;

double SwitchRate(const Activity& activity) {
  return static_cast<double>(activity.switches) / static_cast<double>(activity.cpu_ns + 1);
}

void NoteLook(PacedEvent& paced, const Activity& now) {
  const uint64_t lately_ns = now.cpu_ns - std::exchange(paced.at_last_look, now).cpu_ns;
  if (paced.event.is_open()) paced.checked_ns += lately_ns;
  const Activity tested = now - paced.at_step_test;
  if (tested.cpu_ns > kStepTestCpuNs) paced.at_step_test = now;
  if (IsInStepWithTick(tested)) paced.is_in_step = true;
  const bool is_in_step = paced.is_in_step;
  const bool is_news = !std::exchange(paced.was_in_step, is_in_step);
  if (is_in_step && (!paced.event.is_open() || paced.audits))
    paced.in_step_ns += is_news ? tested.cpu_ns : lately_ns;
}

}  // namespace

void Pacer::Start() {
  random_.seed(Cycles());
  events_ = 0;
  is_refused_ = false;
  pause_ns_ = kShortestPauseNs;
  visited_ns_ = MonotonicNs();
  due_ns_ = visited_ns_ + pause_ns_;
}

void Pacer::Stop() {
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next)
    Close(thread->sampler.paced());
}

uint64_t Pacer::Visit() {
  const uint64_t begin_cpu_ns = OwnCpuNs();
  const uint64_t now_ns = MonotonicNs();
  most_events_ = is_forbidden_ ? 0 : SampleEvent::MostAtATime();
  pause_ns_ = std::min(2 * pause_ns_, kIdlePauseNs);
  uint64_t used_ns = 0;
  uint64_t threads = 0;
  for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next, ++threads)
    used_ns += Look(*thread, now_ns);
  if (used_ns > kCpuNsPerVisit) pause_ns_ = std::min(pause_ns_, kLongestPauseNs);
  visited_ns_ = now_ns;
  due_ns_ = MonotonicNs() + std::max(pause_ns_, threads * kPauseNsPerThread);
  return OwnCpuNs() - begin_cpu_ns;
}

uint64_t Pacer::Look(ThreadState& thread, uint64_t now_ns) {
  PacedEvent& paced = thread.sampler.paced();
  const int tid = thread.tid;
  const bool is_sampled = thread.timer.is_running();
  if (!is_sampled || tid != paced.watched_tid || events_ > most_events_ || paced.blocks_sigio) Close(paced);
  if (!is_sampled) return 0;
  if (tid != paced.watched_tid) {
    paced.watched_tid = tid;
    paced.is_in_step = paced.was_in_step = false;
    paced.at_first = paced.at_step_test = paced.at_last_look = {.wall_ns = visited_ns_};
  }
  Activity now{.wall_ns = now_ns, .cpu_ns = ReadClockNs(CpuClockOf(tid)).value_or(0)};
  if (now.cpu_ns < paced.at_last_look.cpu_ns + kLeastCpuNs) return 0;
  now.ticked_ns = ReadClockNs(CpuClockOf(tid, CpuClock::kTicked)).value_or(now.cpu_ns);
  const std::optional<Schedule> schedule = CanOpenEvents() ? ScheduleOf(tid) : std::nullopt;
  now.switches = schedule ? schedule->turns : paced.at_last_look.switches;
  const Activity lately = now - paced.at_last_look;
  NoteLook(paced, now);
  schedule && !paced.blocks_sigio ? Renew(thread, now, lately) : Close(paced);
  return lately.cpu_ns;
}

void Pacer::Renew(ThreadState& thread, const Activity& now, const Activity& lately) {
  PacedEvent& paced = thread.sampler.paced();
  // One that switches often now and then would pay until the next look each time.
  const Activity activity = std::ranges::max(now - paced.at_first, lately, {}, SwitchRate);
  const Progress progress{.cpu_ns = thread.earlier_cpu_ns + now.cpu_ns,
                          .samples = thread.sampler.chances(),
                          .is_in_step = paced.is_in_step};
  const EventPlan plan = PlanEvent(controller_.target(), controller_.event_costs(), progress, activity);
  // A thread that has the signal blocked takes none, and so gets no more.
  const bool is_used_up = thread.sampler.signals() >= paced.signals_at_opening + kSignalsPerPeriod;
  const bool has_changed = plan.audits != paced.plan.audits || plan.period_ns > paced.plan.period_ns * 3 / 2;
  if (plan.period_ns == 0 || is_used_up || has_changed) Close(paced);
  if (plan.period_ns != 0 && !paced.event.is_open() && events_ < most_events_) Open(thread, plan, activity);
}

bool Pacer::CanOpenEvents() {
  if (most_events_ == 0 || is_refused_) return false;
  if (controller_.event_costs().interrupt_ns > 0) return true;
  const long result = SampleEvent::MeasureInterruptNs();
  is_refused_ = result < 0;
  if (!is_refused_) controller_.set_interrupt_ns(std::max(result, 1L));
  return !is_refused_;
}

void Pacer::Open(ThreadState& thread, EventPlan plan, const Activity& activity) {
  PacedEvent& paced = thread.sampler.paced();
  const uint64_t period_ns = plan.period_ns * 3 / 4 + random_() % (plan.period_ns / 2);
  ++events_;  // First, so that whoever forbids them either is heard or waits for this one.
  if (const long result = is_forbidden_ ? -EPERM : paced.event.Open(paced.watched_tid, period_ns);
      result < 0) {
    --events_;
    // As after a change of user.
    if (result == -EACCES || result == -EPERM) is_refused_ = events_ == 0;
    return;
  }
  if (paced.at_first.wall_ns == visited_ns_) pause_ns_ = kShortestPauseNs;
  paced.signals_at_opening = thread.sampler.signals();
  paced.plan = plan;
  paced.period_ns = period_ns;
  paced.audits = plan.audits;
  paced.opened_cpu_ns = thread.RunningCpuNs().value_or(0);
  paced.switching_ns = static_cast<uint64_t>(SwitchingShare(controller_.event_costs(), period_ns, activity) *
                                             static_cast<double>(period_ns));
  paced.tid = paced.watched_tid;
}

void Pacer::Close(PacedEvent& paced) {
  if (!paced.event.is_open()) return;
  paced.tid = 0;
  paced.event.Close();
  --events_;
}

}  // namespace flip::runtime
