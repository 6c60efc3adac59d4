#pragma once

#include <stdexcept>

namespace flip::papi {

// An event exists, but cannot be counted here. Unlike an Error, it does not stop the program.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace flip::papi
