// Decides, after each event, what the tool has yet to hear and whether it can be called. Safe at any sled.
#pragma once

#include <span>

#include "runtime/record/threads/observer.h"
#include "runtime/services/tool/tool_thread.h"

namespace flip::runtime {

struct News {
  const EventSite& site;
  size_t staying;  // The tool's open calls after these are over.
  std::span<const CallMirror::Call> mirror;
  size_t first_new;  // In `mirror`.
  ToolThread* thread = nullptr;
  bool has_set_up = false;  // Delivering them took work that is done only once.
};

// If there is News, and it is safe, has DeliverNews() run on the tool's stack.
void TellTool(ThreadState& thread, const EventSite& site);

bool IsForTool(const CallMirror::Call& call);

}  // namespace flip::runtime
