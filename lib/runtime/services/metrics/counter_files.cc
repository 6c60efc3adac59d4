#include "runtime/services/metrics/counter_files.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include <cerrno>

#include "runtime/os/system.h"

namespace flip::runtime {

bool CounterFiles::File::IsOurs() const {
  uint64_t found = 0;
  return Syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_ID, &found) == 0 && found == id;
}

long CounterFiles::Open() {
  const MetricPlan& plan = *metrics.plan;
  const long lowest_descriptor = LowestOwnDescriptor();
  for (const MetricPlan::Group& group : plan.groups()) {
    const File& leader = files_[group.first_counter];
    long result = 0;
    for (uint32_t i = 0; i < group.counters && result == 0; ++i)
      result =
          Add(plan.counters[group.first_counter + i], i == 0 ? -1 : leader.descriptor, lowest_descriptor);
    if (result == 0) result = Syscall(SYS_ioctl, leader.descriptor, PERF_EVENT_IOC_ENABLE, 0);
    if (result < 0) {
      Close();
      return result;
    }
  }
  // Whoever pauses either finds the files or is seen here.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (metrics.paused) FollowPause();
  return 0;
}

void CounterFiles::FollowPause() const {
  bool paused = false;
  do {
    paused = metrics.paused;
    for (const MetricPlan::Group& group : metrics.plan->groups()) {
      if (const File leader = files_[group.first_counter]; leader.IsOurs())
        Syscall(SYS_ioctl, leader.descriptor, paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
    }
  } while (paused != metrics.paused);
}

long CounterFiles::Add(const MetricPlan::CounterAttributes& attributes, long leader, long lowest_descriptor) {
  File low{.descriptor = Syscall(SYS_perf_event_open, attributes.data(), 0, -1, leader, PERF_FLAG_FD_CLOEXEC),
           .id = 0};
  if (low.descriptor < 0) return low.descriptor;
  // Another thread may have closed it already.
  if (Syscall(SYS_ioctl, low.descriptor, PERF_EVENT_IOC_ID, &low.id) < 0) return -EBADF;
  const long high = Syscall(SYS_fcntl, low.descriptor, F_DUPFD_CLOEXEC, lowest_descriptor);
  if (low.IsOurs()) Syscall(SYS_close, low.descriptor);
  if (high < 0) return high;
  files_[count_++] = {.descriptor = high, .id = low.id};
  return 0;
}

void CounterFiles::Close() {
  while (count_ > 0) {
    const File& file = files_[--count_];
    if (file.IsOurs()) Syscall(SYS_close, file.descriptor);
  }
}

bool CounterFiles::Read(Reading& reading) const {
  for (const MetricPlan::Group& group : metrics.plan->groups()) {
    const File& leader = files_[group.first_counter];
    const long bytes = (MetricPlan::kFirstCountWord + group.counters) * sizeof(uint64_t);
    // A group that has lost a member reads short.
    if (!leader.IsOurs() || Syscall(SYS_read, leader.descriptor, &reading[group.first_word], bytes) != bytes)
      return false;
  }
  return true;
}

uint32_t CounterFiles::CounterWithId(uint64_t id) const {
  for (uint32_t counter = 0; counter < count_; ++counter) {
    if (files_[counter].id == id) return counter;
  }
  return MetricPlan::kMaxCounters;
}

void CounterFiles::SetPeriod(const MetricPlan::Group& group, uint32_t counter, uint64_t period) const {
  const File& leader = files_[group.first_counter];
  if (!leader.IsOurs() || !files_[counter].IsOurs()) return;
  // A software counter that is running would sample its very next event.
  Syscall(SYS_ioctl, leader.descriptor, PERF_EVENT_IOC_DISABLE, 0);
  Syscall(SYS_ioctl, files_[counter].descriptor, PERF_EVENT_IOC_PERIOD, &period);
  FollowPause();
}

}  // namespace flip::runtime
