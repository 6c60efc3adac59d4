#pragma once

#include <iostream>
#include <string>

#include "base/text.h"

namespace flip {

inline void Warn(const std::string& message) { std::cerr << "flip: warning: " << Printable(message) << '\n'; }

}  // namespace flip
