// The one way into the tool, which keeps it and the program from harming each other. Safe at any sled.
#pragma once

#include <optional>

#include "runtime/record/threads/thread_state.h"
#include "runtime/services/tool/tool_thread.h"

namespace flip::runtime {

// Call once, before the rest. Returns false if there is no memory.
bool OpenGateway();

// The calling thread's, or null.
ToolThread* OwnToolThread();
// Gives it one if need be. Null if there is no memory, or after RetireToolThread().
ToolThread* TakeToolThread();
// The same for the thread that ends the process, which may have retired.
ToolThread* TakeLastToolThread();
// Within a Visit. The thread is heard of no more.
void RetireToolThread();
ToolThread* FirstToolThread();

// Whether the calling thread is running the tool.
bool IsInTool();

// The signals to block during a Visit: a handler must not interrupt the tool, jump out of it, or find itself
// on its stack. Whoever may be on a signal stack blocks all, since the kernel would take that stack for free.
SignalSet SignalsToBlock(bool may_be_on_signal_stack);

// While it lasts, the calling thread's sleds record nothing and no other thread forks or ends the process.
class Visit {
 public:
  // The last visit needs no admission.
  explicit Visit(ToolThread& thread, bool is_last = false);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  // False once the process is ending, or while this thread forks.
  [[nodiscard]] bool admitted() const { return muted_.has_value(); }
  [[nodiscard]] bool has_waited() const { return has_waited_; }

  // Calls `function` on the tool's stack, and keeps every register.
  void Run(void (*function)(void*), void* argument);

 private:
  ToolThread& thread_;
  bool has_waited_ = false;
  std::optional<MutedScope> muted_;
};

// These wait for other threads to leave the tool, but not for ever. The first returns false the second time.
bool CloseGateway();
void HoldGatewayForFork();

void ReleaseGatewayAfterFork(bool in_child);
bool IsGatewayClosed();

}  // namespace flip::runtime
