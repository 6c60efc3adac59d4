#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "format/state_records.h"
#include "runtime/record/threads/thread_state.h"
#include "runtime/watch/places.h"

namespace flip::runtime {

// The process's clocks at a round of looks. The others never run faster than the first.
struct Moment {
  double ns = 0;
  double unrecorded_ns = 0;
  // The process was stopped for at least the first, and at most the second.
  double least_suspended_ns = 0;
  double most_suspended_ns = 0;
};

// By how much waits for a core have stretched some work. Looks are paid from CPU time, so their pauses
// stretch too.
inline double Crowding(double running_ns, double ready_ns) {
  constexpr double kMost = 10;
  return std::min(1 + ready_ns / (running_ns + 1), kMost);
}

// What looks from outside have found of one thread, and of those that continue its state.
//
// The kernel's clocks give the time in each state exactly, from look to look. The looks only place the
// blocked time. Each stands for half the time since the look before and half of that up to the next, unless
// the thread has not run in between: then all of that time is certain.
class ThreadWatch {
 public:
  void Begin(const ThreadState& thread, const Moment& before);
  // For a thread that is older than the profile.
  void ForgetPast(const Moment& now);

  // A thread that has long been doing the same is looked at more rarely.
  [[nodiscard]] double DueNs() const;
  // Whether it has left a long stay, as far as its own records show. It asks the kernel nothing.
  [[nodiscard]] bool Stirs() const { return stay_ != nullptr && Signs::Of(*thread_) != signs_; }

  void Look(const Moment& now, Places& places) { CatchUp(now, &places, false); }
  // For a snapshot, whose moment the program may have chosen, so it finds no new place. `waits` says that the
  // thread is waiting for it.
  void Settle(const Moment& now, bool waits) { CatchUp(now, nullptr, waits); }

  void ForgetFigures();

  // Empty if /proc has failed to tell.
  [[nodiscard]] std::optional<format::StatesRecord> States() const;
  [[nodiscard]] double running_ns() const { return sums_.running_ns; }
  [[nodiscard]] double most_ready_ns() const { return sums_.ready_ns + sums_.unsorted_ns; }
  [[nodiscard]] const PlacesOfThread& places() const { return places_; }

 private:
  struct Signs {
    static Signs Of(const ThreadState& thread);
    bool operator==(const Signs&) const = default;

    uint64_t tick_cpu_ns = 0;
    int64_t event_cycle = 0;
    bool team_is_running = false;  // A worker's wait turns into idling while it sleeps.
  };

  // The time since the look before.
  struct Stretch {
    double ns = 0;  // Without that in which the process was suspended.
    double off_core_ns = 0;
    double recorded = 1;  // The fraction with recording on.
  };

  struct Sums {
    double running_ns = 0;
    double ready_ns = 0;
    double blocked_ns = 0;
    double suspended_ns = 0;
    double unsorted_ns = 0;  // Ready or blocked: the thread ended before its clock could be read.
    double moving_ns = 0;    // The stretches in which it both ran and did not.
    double moving_squares = 0;
  };

  [[nodiscard]] bool stays() const { return stay_ != nullptr; }
  void CatchUp(const Moment& now, Places* places, bool waits);
  void FollowThreads(const ThreadLife::Reading& reading, double recorded);
  void TakeOutSuspension(const Moment& now, Stretch& stretch);
  void FindState(const Stretch& stretch, Places* places, bool waits);
  void ReadReadyTime(double recorded);
  [[nodiscard]] bool IsStillAlive() const;
  void AddUncertain(double ns);
  void EndStay(const Stretch& stretch, bool is_blocked);

  const ThreadState* thread_ = nullptr;
  Moment before_;
  ThreadLife::Reading reading_;
  uint64_t ready_ns_ = 0;      // The kernel's clock of the current thread.
  double unexplained_ns_ = 0;  // Off the core, and not yet known to be ready or blocked.
  double noticed_ns_ = 0;      // So much of that has already been a reason to look more often.
  double steady_since_ns_ = 0;
  Signs signs_;

  Place* stay_ = nullptr;  // Where the latest look found it blocked.
  bool stay_is_long_ = false;
  double stay_uncertain_ns_ = 0;

  Sums sums_;
  PlacesOfThread places_;
  bool lacks_states_ = false;
  bool lacks_places_ = false;
};

}  // namespace flip::runtime
