#pragma once

#include <functional>

namespace flip {

// Runs `work` on 8 MiB of stack, and passes on what it throws. Demangling and reading debug information
// recurse, and a program's thread may have as little as 16 KiB.
void OnLargeStack(const std::function<void()>& work);

}  // namespace flip
