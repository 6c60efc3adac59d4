// The driver's functions that ask for work, and how to read their arguments.
#pragma once

#include <array>
#include <span>

#include "runtime/services/gpu/cupti/libraries.h"

namespace flip::runtime::gpu {

// What one call of the driver asks for. Only a batch of copies has several parts, one for each direction.
struct Request {
  std::array<Call, 4> calls;
  uint32_t size = 0;
  CUstream stream = nullptr;
  bool has_stream = false;  // Others cannot be captured into a graph.

  [[nodiscard]] std::span<Call> parts() { return std::span(calls).first(size); }
};

struct DriverFunction {
  const char* name;     // Without its version, as reports show it.
  const char* version;  // Such as "_v2".
  void (*read)(const void* arguments, Request& request);
};

// Each may also have a twin for per-thread default streams, with the same arguments.
std::span<const DriverFunction> DriverFunctions();

}  // namespace flip::runtime::gpu
