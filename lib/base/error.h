#pragma once

#include <stdexcept>

namespace flip {

// A fault in the user's input or surroundings. The message is one line that names the place, the fault and
// the remedy; whoever catches it adds the "flip: " prefix.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace flip
