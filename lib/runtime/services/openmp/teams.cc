#include "runtime/services/openmp/teams.h"

#include "runtime/record/threads/events.h"
#include "runtime/services/regions/regions.h"

namespace flip::runtime {
namespace {

ThreadState* ProfiledThread() {
  if (!LabelsAreStarted()) return nullptr;
  return current_thread != nullptr ? current_thread : EventThread();
}

size_t Store(const Fork::Body& body, Fork& fork) {
  constexpr uintptr_t kFunctionAlignment = 16;
  const size_t index = reinterpret_cast<uintptr_t>(body.function) / kFunctionAlignment % fork.bodies.size();
  if (fork.bodies[index] != body) fork.bodies[index] = body;
  return index;
}

}  // namespace

FLIP_COUNTING_CODE Ticket OpenParallelRegion(const Registers& opener, const Fork::Body* body) {
  ThreadState* thread = ProfiledThread();
  if (thread == nullptr) return Ticket(0);
  Annotations& notes = thread->recorder.annotations();
  // Counted here, since a team of one has no barrier.
  CountLabel(*thread, kEndOfRegionLabel);
  const uint32_t depth = notes.fork_depth++;
  if (depth >= notes.forks.size()) return Ticket(0);

  Fork& fork = notes.forks[depth];
  fork.opener = &thread->recorder;
  fork.registers = opener;
  fork.open_regions = notes.region_depth;
  fork.serial = fork.serial % UINT16_MAX + 1;
  fork.timed = IsTimed(kEndOfRegionLabel) && OnLabelEvent(*thread, opener.sp, [&](uint64_t now) {
                 thread->labels.OpenTeam(opener, now);
                 return true;
               });
  fork.timing = &thread->recorder.current();
  fork.running.store(true, std::memory_order_release);
  return {fork, body != nullptr ? Store(*body, fork) : 0};
}

FLIP_COUNTING_CODE void CloseParallelRegion(uintptr_t sp) {
  ThreadState* thread = ProfiledThread();
  if (thread == nullptr) return;
  Annotations& notes = thread->recorder.annotations();
  // At depth 0 the profile has begun inside the region.
  if (notes.fork_depth == 0) return;
  if (--notes.fork_depth >= notes.forks.size()) return;
  Fork& fork = notes.forks[notes.fork_depth];
  if (fork.timed) {
    OnLabelEvent(*thread, sp, [&](uint64_t now) {
      fork.end_cycle.store(now, std::memory_order_relaxed);
      fork.ended_serial.store(fork.serial, std::memory_order_release);
      thread->labels.CloseTeam(sp, now);
      return false;
    });
  }
  fork.running.store(false, std::memory_order_release);
}

FLIP_COUNTING_CODE void JoinParallelRegion(Ticket ticket, uintptr_t sp) {
  ThreadState* thread = ticket ? ProfiledThread() : nullptr;
  if (thread == nullptr) return;
  SettleMeters(*thread, sp);
  Annotations& notes = thread->recorder.annotations();
  const bool is_first = !notes.team;
  if (is_first) CountLabel(*thread, kIdleLabel);
  const auto change_team = [&] {
    notes.wait_depth = 0;
    notes.at_end_of_team = false;
    notes.JoinTeam(ticket);
  };
  const auto record = [&](uint64_t now) {
    if (is_first && IsTimed(kIdleLabel)) thread->labels.BeginIdling(now);
    thread->labels.LeaveTeam(now);
    change_team();
    if (ticket.timed()) thread->labels.JoinTeam(now);
    return ticket.timed();
  };
  if (!(is_first || notes.team_is_timed || ticket.timed()) || !OnLabelEvent(*thread, sp, record))
    change_team();
}

FLIP_COUNTING_CODE void BeginWait(FunctionId label, const Registers& caller) {
  ThreadState* thread = ProfiledThread();
  if (thread == nullptr) return;
  SettleMeters(*thread, caller.sp);
  Annotations& notes = thread->recorder.annotations();
  bool timed = false;
  if (label != kEndOfRegionLabel) {
    CountLabel(*thread, label);
    timed = IsTimed(label);
  } else if (notes.fork_depth > 0) {
    timed = notes.fork_depth <= notes.forks.size() && notes.forks[notes.fork_depth - 1].timed;
  } else if (notes.team) {
    CountLabel(*thread, label);
    notes.at_end_of_team = true;
    timed = notes.team_is_timed;
  }

  const uint32_t depth = notes.wait_depth++;
  if (depth >= notes.waits.size()) return;
  notes.waits[depth] = {.label = label, .timed = timed, .sp = caller.sp};
  if (timed) {
    OnLabelEvent(*thread, caller.sp,
                 [&](uint64_t now) { return thread->labels.BeginLabel(label, caller, now); });
  }
}

FLIP_COUNTING_CODE void EndWait(uintptr_t sp) {
  ThreadState* thread = ProfiledThread();
  if (thread == nullptr) return;
  Annotations& notes = thread->recorder.annotations();
  if (notes.wait_depth <= (notes.at_end_of_team ? 1 : 0)) return;
  SettleMeters(*thread, sp);
  const uint32_t depth = --notes.wait_depth;
  if (depth >= notes.waits.size() || !notes.waits[depth].timed) return;
  OnLabelEvent(*thread, sp, [&](uint64_t now) {
    thread->labels.EndLabel(notes.waits[depth].label, sp, now);
    return false;
  });
}

}  // namespace flip::runtime
