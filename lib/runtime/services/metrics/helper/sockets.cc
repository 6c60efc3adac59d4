#include "runtime/services/metrics/helper/sockets.h"

#include <papi.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/text.h"
#include "runtime/services/metrics/helper/unavailable.h"

namespace flip::papi {
namespace {

using Values = std::array<long long, MetricPlan::kMaxMetrics>;

void Require(int result) {
  if (result == PAPI_OK) return;
  const char* text = PAPI_strerror(result);
  throw Unavailable(std::string("PAPI cannot start it: ") + (text != nullptr ? text : "unknown error"));
}

void Destroy(int& set) {
  Values values{};
  PAPI_stop(set, values.data());
  PAPI_cleanup_eventset(set);
  PAPI_destroy_eventset(&set);
}

// Negative if it cannot be read.
long long ReadConstant(const std::string& name) {
  int set = PAPI_NULL;
  long long value = -1;
  Require(PAPI_create_eventset(&set));
  if (PAPI_add_named_event(set, name.c_str()) == PAPI_OK && PAPI_start(set) == PAPI_OK)
    PAPI_read(set, &value);
  Destroy(set);
  return value;
}

EnergyMeter MeterFor(const std::string& name) {
  // The rapl component counts nanojoules, and catches the wraps between two readings itself.
  if (name.starts_with("rapl:::") && name.find("_ENERGY:") != std::string::npos) return {1e-3, 0};
  if (!name.starts_with("powercap:::ENERGY_UJ:"))
    throw Unavailable("it does not count energy in joules, so it cannot be added up");
  // Linux lets only root read the counter, and PAPI then reports zero.
  const std::string zone = ReplaceAll(name.substr(name.find(":ZONE") + 5), "_SUBZONE", ":");
  const std::string path = "/sys/class/powercap/intel-rapl:" + zone + "/energy_uj";
  if (access(path.c_str(), R_OK) != 0 && errno == EACCES) throw Unavailable("you may not read " + path);
  const long long range = ReadConstant(ReplaceAll(name, ":::ENERGY_UJ:", ":::MAX_ENERGY_RANGE_UJ:"));
  if (range <= 0) throw Unavailable("PAPI does not tell where it wraps");
  return {1, static_cast<uint64_t>(range)};
}

}  // namespace

Sockets::~Sockets() {
  for (auto& [component, set] : sets_) Destroy(set.handle);
}

void Sockets::Add(const std::string& name) {
  const EnergyMeter meter = MeterFor(name);
  const auto [entry, is_new] = sets_.try_emplace(name.substr(0, name.find(':')), EventSet{PAPI_NULL, {}});
  EventSet& set = entry->second;
  if (is_new) Require(PAPI_create_eventset(&set.handle));
  Require(PAPI_add_named_event(set.handle, name.c_str()));
  set.meters.push_back(meters_.size());
  meters_.push_back(meter);
}

void Sockets::Start() {
  for (const auto& [component, set] : sets_) Require(PAPI_start(set.handle));
}

void Sockets::Poll(MetricPlan& plan, uint64_t now_ns) {
  for (const auto& [component, set] : sets_) {
    Values values{};
    if (PAPI_read(set.handle, values.data()) != PAPI_OK) return;  // The profile will say that it fell silent.
    for (size_t i = 0; i < set.meters.size(); ++i) {
      EnergyMeter& meter = meters_[set.meters[i]];
      meter.Advance(values[i], now_ns);
      plan.socket_counts[set.meters[i]] = meter.microjoules();
    }
  }
  plan.polled_at_ns = now_ns;
}

}  // namespace flip::papi
