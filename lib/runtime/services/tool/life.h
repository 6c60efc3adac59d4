// The tool's life, from start-up to exit.
#pragma once

#include "base/settings.h"

namespace flip::runtime {

// Loads the tool, if there is one. Call it after StartClock() and before the engine is made. Throws Error.
void StartTool(const Settings& settings, bool before_main);

// For an exit that runs no handlers, such as _exit(). From any context.
void EndToolIfSafe();

// Whether the calling thread is running the tool, whose own threads are not the program's.
bool IsRunningTool();

}  // namespace flip::runtime
