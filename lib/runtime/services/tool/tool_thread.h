#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "flip/tool.h"
#include "runtime/modules/module.h"

namespace flip::runtime {

// What the tool knows of one thread, and where it runs there. It changes only within a Visit. It lives apart
// from the ThreadState, since it goes on in the child of a fork. A later thread takes it over; it is never
// freed.
struct ToolThread {
  struct OpenCall {
    flip_tool_region* region;
    const void* call_site;
    uintptr_t sp;
    FunctionId function;
    uint32_t
        mirror_size;  // With this call on top. 0 if it was open at a fork, which the child's mirror is not.
  };

  ToolThread* next = nullptr;
  std::atomic<bool> taken = true;
  std::atomic<bool> visiting = false;  // It is in the tool, or about to find out whether it may enter.
  std::atomic<bool> admitted = false;
  bool begun = false;
  flip_tool_thread shown{};
  std::vector<OpenCall> open;
  void* registers = nullptr;  // The tool's stack lies below.
};

}  // namespace flip::runtime
