// flip-papi, the one part of FLIP that links PAPI.
//
//   flip-papi plan NAMES     makes the file that is its stdout a MetricPlan, and keeps its energy up to date
//   flip-papi list [NAMES]   prints what starts here; the first line is the fault in NAMES, if there is one

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

#include "base/settings.h"
#include "base/text.h"
#include "runtime/services/metrics/helper/groups.h"
#include "runtime/services/metrics/helper/planner.h"
#include "runtime/services/metrics/helper/sockets.h"

namespace flip::papi {
namespace {

uint64_t ClockNs(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

// It must not keep the program's pipes open, nor hold the program's lock on the plan.
MetricPlan* TakePlan() {
  const int file = open("/proc/self/fd/1", O_RDWR);
  if (file < 0 || ftruncate(file, sizeof(MetricPlan)) != 0) return nullptr;
  dup2(file, STDIN_FILENO);
  closefrom(STDOUT_FILENO);
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  void* memory = mmap(nullptr, sizeof(MetricPlan), PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
  return memory != MAP_FAILED ? static_cast<MetricPlan*>(memory) : nullptr;
}

// The program may give up its own later, and what is left to do needs only files that are open by now. Each
// step fails where there is nothing to give up.
void GiveUpPrivileges() {
  constexpr unsigned kNobody = 65534;
  syscall(SYS_setgroups, 0, nullptr);
  syscall(SYS_setresgid, kNobody, kNobody, kNobody);
  syscall(SYS_setresuid, kNobody, kNobody, kNobody);
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  const std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  syscall(SYS_capset, &header, none.data());
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

void PollWhileInUse(Sockets& sockets, MetricPlan& plan) {
  constexpr double kShortestPauseUs = 5e3;
  constexpr double kLongestPauseUs = 5e5;
  constexpr double kShareOfTarget = 0.1;
  constexpr double kShareWithoutTarget = 0.003;
  const double target = SettingsFromEnvironment().target.value_or(0);
  const double share = target > 0 ? target * kShareOfTarget : kShareWithoutTarget;
  const uint64_t begin_ns = ClockNs(CLOCK_PROCESS_CPUTIME_ID);
  for (double polls = 1; flock(STDIN_FILENO, LOCK_EX | LOCK_NB) != 0; ++polls) {
    sockets.Poll(plan, ClockNs(CLOCK_MONOTONIC));
    plan.polling_ns = ClockNs(CLOCK_PROCESS_CPUTIME_ID) - begin_ns;
    const double poll_us = static_cast<double>(plan.polling_ns) / polls / 1e3;
    usleep(static_cast<useconds_t>(std::clamp(poll_us / share, kShortestPauseUs, kLongestPauseUs)));
  }
}

int Plan(const std::string& names) {
  MetricPlan* plan = TakePlan();
  if (plan == nullptr) return 1;
  Sockets sockets;
  try {
    StartPapi();
    LayOut(FindEvents(names), *plan);
    for (const MetricPlan::Metric& metric : plan->metrics()) {
      if (metric.whole_socket && metric.why_unavailable[0] == 0) sockets.Add(metric.name.data());
    }
    sockets.Start();
    // Until a counter has moved, which it does every millisecond, PAPI's readings of it are not relative.
    constexpr useconds_t kFirstMoveUs = 3000;
    if (plan->socket_count > 0) usleep(kFirstMoveUs);
    sockets.Poll(*plan, ClockNs(CLOCK_MONOTONIC));
  } catch (const std::exception& error) {
    CopyText(error.what(), plan->error);
  }
  plan->planning_ns = ClockNs(CLOCK_PROCESS_CPUTIME_ID);
  plan->finished = true;
  // The program goes on when this process ends.
  if (plan->error[0] != 0 || plan->socket_count == 0) return 0;
  GiveUpPrivileges();
  if (daemon(0, 1) == 0) PollWhileInUse(sockets, *plan);
  return 0;
}

// One line for each run of events that share their fate.
std::string Describe(const std::string& label, const std::string& names) {
  const auto plan = std::make_unique<MetricPlan>();
  LayOut(FindEvents(names), *plan);
  const auto fate_of = [](const MetricPlan::Metric& metric) -> std::string {
    if (metric.why_unavailable[0] != 0) return std::string("unavailable: ") + metric.why_unavailable.data();
    if (metric.what_it_lacks[0] != 0) return std::string("partial: ") + metric.what_it_lacks.data();
    return metric.takes_turns ? "multiplexed: too many events at once" : "ok";
  };
  constexpr size_t kLabelWidth = 12;
  std::string margin = "  " + label + std::string(label.empty() ? 0 : kLabelWidth - label.size(), ' ');
  std::string text;
  std::string run;
  const std::span<const MetricPlan::Metric> metrics = plan->metrics();
  for (size_t i = 0; i < metrics.size(); ++i) {
    run.append(run.empty() ? "" : ", ").append(Printable(metrics[i].name.data()));
    if (i + 1 < metrics.size() && fate_of(metrics[i + 1]) == fate_of(metrics[i])) continue;
    text += margin + run + ": " + fate_of(metrics[i]) + "\n";
    margin.assign(margin.size(), ' ');
    run.clear();
  }
  return text;
}

int List(const std::string& names) {
  std::string text = "\n";
  try {
    StartPapi();
    if (!names.empty()) text += "Metrics:\n" + Describe("", names);
    text += "Groups of metrics on this machine:\n";
    for (const std::string& group : GroupNames()) text += Describe(group, group);
  } catch (const std::exception& error) {
    text = error.what() + std::string("\n");
  }
  return std::fputs(text.c_str(), stdout) < 0 ? 1 : 0;
}

}  // namespace
}  // namespace flip::papi

int main(int count, char** words) {
  const std::string_view command = count > 1 ? words[1] : "";
  if (command == "plan" && count == 3) return flip::papi::Plan(words[2]);
  if (command == "list" && count <= 3) return flip::papi::List(count == 3 ? words[2] : "");
  std::fputs("usage: flip-papi list [NAMES]\n", stderr);
  return 2;
}
