#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/metric_plan.h"
#include "runtime/services/metrics/helper/energy_meter.h"

namespace flip::papi {

// Reads energy counters through PAPI. Only one object can be started at a time.
class Sockets {
 public:
  Sockets() = default;
  Sockets(const Sockets&) = delete;
  Sockets& operator=(const Sockets&) = delete;
  ~Sockets();

  // `name` is an event of the rapl or the powercap component. These two throw Unavailable.
  void Add(const std::string& name);
  void Start();

  // Publishes the energy so far, in the order of the calls of Add().
  void Poll(MetricPlan& plan, uint64_t now_ns);

 private:
  struct EventSet {
    int handle;
    std::vector<size_t> meters;
  };

  std::map<std::string, EventSet> sets_;  // By component.
  std::vector<EnergyMeter> meters_;
};

}  // namespace flip::papi
