#include "runtime/watch/thread_watch.h"

#include <algorithm>
#include <utility>

#include "runtime/record/recording.h"

namespace flip::runtime {
namespace {

// Less time off the core than this is not worth a read of /proc.
constexpr double kLeastOffCoreNs = 20e3;
// A thread is looked at after this fraction of the time for which it has computed, or slept.
constexpr double kPatienceInStay = 1.0 / 8;
constexpr double kPatienceWithWork = 1.0 / 4;
constexpr double kLongestPauseAtWorkNs = 100e6;
constexpr double kLongestPauseInStayNs = 2e9;
// More than this is hardly one wait for a core, so the thread has been blocked between looks.
constexpr double kLongestWaitNs = 8e6;

double Gain(uint64_t before, uint64_t after) {
  return static_cast<double>(static_cast<int64_t>(after - before));
}
uint64_t Whole(double ns) { return static_cast<uint64_t>(std::max(ns, 0.0)); }

}  // namespace

ThreadWatch::Signs ThreadWatch::Signs::Of(const ThreadState& thread) {
  const Ticket team = uses_openmp ? thread.recorder.annotations().team : Ticket(0);
  return {thread.last_cpu_ns, thread.recorder.open_cycles(0), team.running()};
}

void ThreadWatch::Begin(const ThreadState& thread, const Moment& before) {
  thread_ = &thread;
  before_ = before;
  steady_since_ns_ = before.ns;
}

void ThreadWatch::ForgetPast(const Moment& now) {
  Begin(*thread_, now);
  reading_ = ThreadLife::Read(*thread_).value_or(reading_);
  if (reading_.is_alive) ready_ns_ = ReadyNsOf(thread_->tid).value_or(0);
}

double ThreadWatch::DueNs() const {
  const double steady_ns = before_.ns - steady_since_ns_;
  const double at_work_ns = kLongestPauseAtWorkNs * Crowding(sums_.running_ns, sums_.ready_ns);
  return before_.ns + (stays() ? std::min(steady_ns * kPatienceInStay, kLongestPauseInStayNs)
                               : std::min(steady_ns * kPatienceWithWork, at_work_ns));
}

void ThreadWatch::CatchUp(const Moment& now, Places* places, bool waits) {
  const std::optional<ThreadLife::Reading> reading = ThreadLife::Read(*thread_);
  if (!reading || now.ns <= before_.ns) return;
  const double cpu_ns = std::max(Gain(reading_.cpu_ns, reading->cpu_ns), 0.0);
  Stretch stretch{.ns = now.ns - before_.ns};
  stretch.recorded = std::clamp(1 - (now.unrecorded_ns - before_.unrecorded_ns) / stretch.ns, 0.0, 1.0);
  stretch.off_core_ns = Gain(reading_.cycles, reading->cycles) * NsPerCycle() - cpu_ns;
  sums_.running_ns += cpu_ns * stretch.recorded;
  TakeOutSuspension(now, stretch);

  const bool is_same = reading->threads == reading_.threads && reading->is_alive == reading_.is_alive;
  const Signs signs = Signs::Of(*thread_);
  const bool team_is_same = std::exchange(signs_, signs).team_is_running == signs.team_is_running;
  if (stays() && is_same && cpu_ns == 0 && team_is_same) {
    stay_->weight_ns += stretch.off_core_ns * stretch.recorded;
    sums_.blocked_ns += stretch.off_core_ns * stretch.recorded;
    stay_is_long_ = true;
  } else {
    unexplained_ns_ += stretch.off_core_ns;
    if (!is_same) {
      EndStay(stretch, false);
      FollowThreads(*reading, stretch.recorded);
      steady_since_ns_ = now.ns;
    }
    reading_ = *reading;
    if (reading->is_alive) FindState(stretch, places, waits);
    if (unexplained_ns_ == 0) noticed_ns_ = 0;
    if (stays() || unexplained_ns_ > noticed_ns_ + kLongestWaitNs) {
      steady_since_ns_ = now.ns;
      noticed_ns_ = unexplained_ns_;
    }
  }
  reading_ = *reading;
  before_ = now;
}

// The latest thread has ended or been followed by another, and perhaps many that were never seen.
void ThreadWatch::FollowThreads(const ThreadLife::Reading& reading, double recorded) {
  const double ns_per_cycle = NsPerCycle();
  const double of_new_ns = reading.is_alive ? Gain(reading.cycles_at_begin, reading.cycles) * ns_per_cycle -
                                                  Gain(reading.cpu_ns_at_begin, reading.cpu_ns)
                                            : 0;
  const double of_ended_ns = std::max(unexplained_ns_ - std::max(of_new_ns, 0.0), 0.0);
  unexplained_ns_ -= of_ended_ns;
  (reading.blockers == reading_.blockers ? sums_.ready_ns : sums_.unsorted_ns) += of_ended_ns * recorded;
  // The kernel's clock includes the wait for the first time slice, which lies before the thread's own time.
  ready_ns_ = CyclesToNs(reading.starting_cycles, ns_per_cycle);
}

// Only a thread that was not blocked anyway shows for how long the process was stopped.
void ThreadWatch::TakeOutSuspension(const Moment& now, Stretch& stretch) {
  const double least_ns = now.least_suspended_ns - before_.least_suspended_ns;
  const double most_ns = now.most_suspended_ns - before_.most_suspended_ns;
  const double ns =
      std::min(stays() ? (least_ns + most_ns) / 2 : most_ns, std::max(stretch.off_core_ns, 0.0));
  sums_.suspended_ns += ns * stretch.recorded;
  stretch.off_core_ns -= ns;
  stretch.ns = std::max(stretch.ns - ns, 0.0);
}

void ThreadWatch::FindState(const Stretch& stretch, Places* places, bool waits) {
  using State = KernelCallOf::State;
  if (!stays() && stretch.off_core_ns < kLeastOffCoreNs && places != nullptr) return;
  sums_.moving_ns += stretch.ns;
  sums_.moving_squares += stretch.ns * stretch.ns;

  const KernelCallOf call(thread_->tid);
  Place* place = call.state == State::kBlocked && places != nullptr && IsRecording()
                     ? places->Find(*thread_, call, reading_.cpu_ns, places_)
                     : nullptr;
  ReadReadyTime(stretch.recorded);
  // A runnable thread may be in the middle of a wait that its clock does not show yet.
  if (call.state != State::kRunnable || waits || unexplained_ns_ < 0)
    sums_.blocked_ns += std::exchange(unexplained_ns_, 0) * stretch.recorded;
  // So it is for a process that has changed its user, and may no longer be inspected.
  if (call.state == State::kUnknown && IsStillAlive()) lacks_places_ = true;

  EndStay(stretch, place != nullptr);
  stay_ = place;
  if (!stays()) return;
  stay_->weight_ns += stretch.ns / 2 * stretch.recorded;
  AddUncertain(stretch.ns / 2 * stretch.recorded);
}

void ThreadWatch::ReadReadyTime(double recorded) {
  const std::optional<uint64_t> ready_ns = ReadyNsOf(thread_->tid);
  if (!ready_ns) {
    lacks_states_ = lacks_states_ || IsStillAlive();
    return;
  }
  const double waited_ns = std::max(Gain(std::exchange(ready_ns_, *ready_ns), *ready_ns), 0.0);
  sums_.ready_ns += waited_ns * recorded;
  unexplained_ns_ -= waited_ns;
  if (!stays()) return;
  // It has woken there. Its CPU clock stood still while it waited for a core, so that has passed for blocked.
  stay_->ready_ns += waited_ns * recorded;
  stay_->weight_ns += std::min(unexplained_ns_, 0.0) * recorded;
}

bool ThreadWatch::IsStillAlive() const {
  return thread_->RunningCpuNs() && thread_->threads == reading_.threads;
}

void ThreadWatch::AddUncertain(double ns) {
  stay_->squares += ns * (ns + 2 * stay_uncertain_ns_);
  stay_uncertain_ns_ += ns;
}

void ThreadWatch::EndStay(const Stretch& stretch, bool is_blocked) {
  if (!stays()) return;
  // The stretch after a long stay is long too, and most likely holds one change.
  const double ns =
      stay_is_long_ ? std::max(stretch.off_core_ns, 0.0) / (is_blocked ? 2 : 1) : stretch.ns / 2;
  stay_->weight_ns += ns * stretch.recorded;
  AddUncertain(ns * stretch.recorded / (stay_is_long_ ? 2 : 1));
  stay_ = nullptr;
  stay_is_long_ = false;
  stay_uncertain_ns_ = 0;
}

void ThreadWatch::ForgetFigures() {
  sums_ = {};
  unexplained_ns_ = stay_uncertain_ns_ = 0;
  steady_since_ns_ = before_.ns;
  for (Place* place = places_.first; place != nullptr; place = place->next_of_thread)
    place->weight_ns = place->ready_ns = place->squares = 0;
}

std::optional<format::StatesRecord> ThreadWatch::States() const {
  if (lacks_states_) return std::nullopt;
  const double blocked_ns = std::max(sums_.blocked_ns, 0.0);
  const double unsorted_ns = sums_.unsorted_ns + (IsRecording() ? std::max(unexplained_ns_, 0.0) : 0);
  const double ready_share = sums_.ready_ns / (sums_.ready_ns + blocked_ns + kLeastOffCoreNs);
  const bool has_looks = !lacks_places_ && sums_.moving_ns > 0;
  const uint64_t all_blocked_ns = Whole(blocked_ns + unsorted_ns * (1 - ready_share));
  return format::StatesRecord{
      .running_ns = Whole(sums_.running_ns),
      .ready_ns = Whole(sums_.ready_ns + unsorted_ns * ready_share),
      .blocked_ns = all_blocked_ns,
      .suspended_ns = Whole(sums_.suspended_ns),
      .look_ns = has_looks ? Whole(sums_.moving_squares / sums_.moving_ns) : all_blocked_ns};
}

}  // namespace flip::runtime
