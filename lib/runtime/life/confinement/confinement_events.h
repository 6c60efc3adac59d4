// The calls by which a program gives up rights, changes its root or namespaces, or limits its system calls.
#pragma once

#include <array>

namespace flip::runtime {

struct SystemCall {
  long number;
  std::array<long, 6> arguments;
};

bool Confines(const SystemCall& call);

// Runs `perform`, which makes such a call and returns as syscall() does, with FLIP out of its way.
long MakeWayFor(const SystemCall& call, long (*perform)(const SystemCall&));

}  // namespace flip::runtime
