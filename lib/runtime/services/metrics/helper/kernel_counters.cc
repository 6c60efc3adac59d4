#include "runtime/services/metrics/helper/kernel_counters.h"

#include <perfmon/pfmlib_perf_event.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "runtime/services/metrics/helper/core_kinds.h"
#include "runtime/services/metrics/helper/unavailable.h"

namespace flip::papi {
namespace {

static_assert(sizeof(perf_event_attr) <= sizeof(MetricPlan::CounterAttributes));

perf_event_attr AttributesOf(const Counter& counter) {
  perf_event_attr attributes{};
  std::memcpy(&attributes, counter.attributes.data(), sizeof attributes);
  return attributes;
}

Counter WithAttributes(Counter counter, const perf_event_attr& attributes) {
  std::memcpy(counter.attributes.data(), &attributes, sizeof attributes);
  return counter;
}

// A thread's first periods must do until its first tick, whatever the rate of events. Even the least ones
// keep a hardware counter's interrupts too rare for the kernel to throttle it, which would lose counts.
MetricPlan::Sampling PeriodsOf(const Counter& counter) {
  constexpr MetricPlan::Sampling kHardware{1'000'003, 200'000};
  constexpr MetricPlan::Sampling kPageFaults{37, 17};
  constexpr MetricPlan::Sampling kOthers{7, 1};
  if (!counter.is_software) return kHardware;
  const perf_event_attr attributes = AttributesOf(counter);
  const bool is_frequent =
      attributes.config == PERF_COUNT_SW_PAGE_FAULTS || attributes.config == PERF_COUNT_SW_PAGE_FAULTS_MIN;
  return attributes.type == PERF_TYPE_SOFTWARE && is_frequent ? kPageFaults : kOthers;
}

bool BelongsToSocket(int event) {
  pfm_event_info_t info{};
  pfm_pmu_info_t pmu{};
  return pfm_get_event_info(event, PFM_OS_PERF_EVENT_EXT, &info) == PFM_SUCCESS &&
         pfm_get_pmu_info(info.pmu, &pmu) == PFM_SUCCESS && pmu.type == PFM_PMU_TYPE_UNCORE;
}

std::string Explain(int error) {
  switch (error) {
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
      return "the kernel offers no such counter, as is usual in a virtual machine";
    case EACCES:
    case EPERM:
      return "the kernel forbids it; lower kernel.perf_event_paranoid, or let the container use "
             "perf_event_open";
    default:
      return std::string("the kernel refuses it: ") + std::strerror(error);
  }
}

// The kernel accepts a group that would fit if nobody else, such as its watchdog, held a counter.
bool GetsATurn(int leader) {
  constexpr int kAttempts = 20'000;  // Several of the kernel's turns.
  std::array<uint64_t, MetricPlan::kMaxWords> words{};
  ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
  for (int attempt = 0; attempt < kAttempts && words[MetricPlan::kRunningWord] == 0; ++attempt) {
    if (read(leader, words.data(), sizeof words) <= 0) break;
  }
  return words[MetricPlan::kRunningWord] > 0;
}

}  // namespace

std::optional<Counter> EncodeCounter(const std::string& name) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  pfm_perf_encode_arg_t encoding{};
  encoding.attr = &attributes;
  encoding.size = sizeof encoding;
  // Like PAPI it counts in user mode, unless the name says otherwise.
  const int result = pfm_get_os_event_encoding(name.c_str(), PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &encoding);
  const bool is_encoded = result == PFM_SUCCESS;
  if (BelongsToSocket(is_encoded ? encoding.idx : pfm_find_event(name.c_str())) ||
      (is_encoded && encoding.cpu >= 0))
    throw Unavailable("it belongs to a processor, not to a thread; of such events FLIP reads only energy");
  if (result == PFM_ERR_NOTFOUND) return std::nullopt;
  if (result == PFM_ERR_NOTSUPP || result == PFM_ERR_NOINIT)
    throw Unavailable(std::string("libpfm cannot encode it: ") + pfm_strerror(result));
  if (!is_encoded)
    throw Error(Quoted(name) + " is no event (" + pfm_strerror(result) +
                "); papi_native_avail lists the masks");
  if (attributes.sample_period != 0) throw Unavailable("it asks for a period, which FLIP chooses itself");

  const bool is_software = attributes.type == PERF_TYPE_SOFTWARE;
  const auto is = [&](uint64_t event) { return is_software && attributes.config == event; };
  // These happen in the kernel, so user mode would always count zero.
  if (is(PERF_COUNT_SW_CONTEXT_SWITCHES) || is(PERF_COUNT_SW_CPU_MIGRATIONS) ||
      is(PERF_COUNT_SW_CGROUP_SWITCHES) || attributes.type == PERF_TYPE_TRACEPOINT) {
    attributes.exclude_kernel = 0;
  }
  // Not pinned: a program that uses PAPI itself pins its counters, and so keeps them.
  attributes.pinned = attributes.exclusive = 0;
  attributes.read_format =
      PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  return WithAttributes({.is_software = is_software || attributes.type == PERF_TYPE_TRACEPOINT,
                         .counts_time = is(PERF_COUNT_SW_TASK_CLOCK) || is(PERF_COUNT_SW_CPU_CLOCK)},
                        attributes);
}

std::vector<Counter> OnEachKindOfCore(const Counter& counter) {
  const std::vector<CoreKind>& kinds = CoreKinds();
  if (counter.is_software || kinds.empty()) return {counter};
  const perf_event_attr general = AttributesOf(counter);
  std::vector<Counter> counters;
  if (general.type != PERF_TYPE_HARDWARE && general.type != PERF_TYPE_HW_CACHE) {
    // A raw event means something else to each PMU, and goes to the first unless it names one.
    const bool names_one = std::ranges::count(kinds, general.type, &CoreKind::type) > 0;
    counters.emplace_back(counter).core_kind = names_one ? general.type : kinds.front().type;
    return counters;
  }
  for (const CoreKind& kind : kinds) {
    constexpr int kPmuTypeShift = 32;
    perf_event_attr attributes = general;
    attributes.config |= uint64_t{kind.type} << kPmuTypeShift;
    counters.emplace_back(WithAttributes(counter, attributes)).core_kind = kind.type;
  }
  return counters;
}

Counter WithSamples(const Counter& counter) {
  if (counter.counts_time) return counter;
  const MetricPlan::Sampling periods = PeriodsOf(counter);
  perf_event_attr attributes = AttributesOf(counter);
  attributes.sample_period = periods.first_period;
  attributes.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = MetricPlan::kSampledRegisters;
  attributes.sample_stack_user = MetricPlan::kStackCopyBytes;
  Counter sampled = WithAttributes(counter, attributes);
  sampled.sampling = periods;
  return WhyCannotStart(std::span(&sampled, 1)) ? counter : sampled;
}

MetricPlan::CounterAttributes AttributesInGroup(const Counter& counter, bool is_leader) {
  perf_event_attr attributes = AttributesOf(counter);
  attributes.disabled = is_leader ? 1 : 0;
  return WithAttributes(counter, attributes).attributes;
}

std::optional<std::string> WhyCannotStart(std::span<const Counter> group) {
  const OnCoreKind on_its_cores(group[0].core_kind);
  std::optional<std::string> reason;
  std::vector<int> files;
  for (const Counter& counter : group) {
    MetricPlan::CounterAttributes attributes = AttributesInGroup(counter, files.empty());
    const long file =
        syscall(SYS_perf_event_open, attributes.data(), 0, -1, files.empty() ? -1 : files[0], 0);
    if (file < 0) {
      reason = Explain(errno);
      break;
    }
    files.push_back(static_cast<int>(file));
  }
  if (!reason && on_its_cores.is_there() && !GetsATurn(files[0]))
    reason = "other users hold all the counters that could count it";
  for (const int file : files) close(file);
  return reason;
}

}  // namespace flip::papi
