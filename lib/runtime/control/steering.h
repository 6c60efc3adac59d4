#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "runtime/control/controller.h"
#include "runtime/os/fixed_text.h"

namespace flip::runtime {

// What `flip ctl` and the API change in a running program. It uses no heap, libc or thread-local storage.
// Callers hold mutex(), with signals blocked. A change returns false if some code could not be rewritten.
class Steering {
 public:
  Steering(Patcher& patcher, Controller& controller, bool paused, std::string_view filter_path);

  Mutex& mutex() { return patcher_.mutex(); }
  [[nodiscard]] const Orders& orders() const { return patcher_.orders(); }

  bool Switch(bool on);
  bool SetTarget(std::optional<double> target);
  bool Pin(std::span<const FunctionId> functions, std::optional<Tier> tier);

  // `excluded` is sorted, and covers the open modules. Later ones are put to the file itself.
  bool SetFilter(std::string_view path, std::span<const FunctionId> excluded);
  [[nodiscard]] std::string_view filter_path() const { return filter_path_.view(); }  // Empty without one.
  [[nodiscard]] uint32_t filter_changes() const { return filter_changes_; }

 private:
  Patcher& patcher_;
  Controller& controller_;
  PathText filter_path_;
  uint32_t filter_changes_ = 0;
};

}  // namespace flip::runtime
