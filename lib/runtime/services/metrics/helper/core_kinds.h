// A hybrid processor has a PMU for each kind of core. A counter belongs to one of them, and stands still
// while its thread runs on another kind.
#pragma once

#include <sched.h>

#include <cstdint>
#include <vector>

namespace flip::papi {

struct CoreKind {
  uint32_t type = 0;  // Of its PMU, as in perf_event_attr.
  cpu_set_t cpus{};
};

// Empty if all cores are alike.
const std::vector<CoreKind>& CoreKinds();

// Keeps this process on one kind of core for a while. Type 0 is any.
class OnCoreKind {
 public:
  explicit OnCoreKind(uint32_t type);
  OnCoreKind(const OnCoreKind&) = delete;
  OnCoreKind& operator=(const OnCoreKind&) = delete;
  ~OnCoreKind() { sched_setaffinity(0, sizeof before_, &before_); }

  // False if the process may use no such core.
  [[nodiscard]] bool is_there() const { return is_there_; }

 private:
  cpu_set_t before_{};
  bool is_there_ = true;
};

}  // namespace flip::papi
