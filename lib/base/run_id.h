#pragma once

#include <string>

namespace flip {

// A value for FLIP_RUN that no other run on any machine has: 32 hexadecimal digits. Throws Error.
std::string NewRunId();

}  // namespace flip
