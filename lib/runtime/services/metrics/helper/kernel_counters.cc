#include "runtime/services/metrics/helper/kernel_counters.h"

#include <perfmon/pfmlib_perf_event.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "runtime/services/metrics/helper/unavailable.h"

namespace flip::papi {
namespace {

static_assert(sizeof(perf_event_attr) <= sizeof(MetricPlan::CounterAttributes));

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
  if (attributes.sample_period != 0) throw Unavailable("it asks for samples, and FLIP only counts");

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
  Counter counter{.is_software = is_software || attributes.type == PERF_TYPE_TRACEPOINT,
                  .counts_time = is(PERF_COUNT_SW_TASK_CLOCK) || is(PERF_COUNT_SW_CPU_CLOCK)};
  std::memcpy(counter.attributes.data(), &attributes, sizeof attributes);
  return counter;
}

MetricPlan::CounterAttributes AttributesInGroup(const Counter& counter, bool is_leader) {
  perf_event_attr attributes{};
  std::memcpy(&attributes, counter.attributes.data(), sizeof attributes);
  attributes.disabled = is_leader ? 1 : 0;
  MetricPlan::CounterAttributes words{};
  std::memcpy(words.data(), &attributes, sizeof attributes);
  return words;
}

std::optional<std::string> WhyCannotStart(std::span<const Counter> group) {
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
  if (!reason && !GetsATurn(files[0])) reason = "other users hold all the counters that could count it";
  for (const int file : files) close(file);
  return reason;
}

}  // namespace flip::papi
