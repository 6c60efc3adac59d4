#pragma once

#include <string>

#include "base/error.h"

namespace flip::testing {

// The message of the Error that `action` throws.
template <typename Action>
std::string ErrorOf(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace flip::testing
