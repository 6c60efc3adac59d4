#pragma once
#include <exception>
#include <span>

#include "runtime/hooks/service.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {

// Starts the profiler in a process that has no sleds, unless it has been tried.
void StartWithoutSleds();
void ResetLoadingInChild();

// The program is running by now, so a failure only costs the profile.
template <typename Step>
void WarnOnFailure(Step step) {
  try {
    step();
  } catch (const std::exception& error) {
    Warn({error.what(), "; the program goes on without that part of the profile"});
  }
}

// services.cc defines it.
std::span<Service* const> TableOfServices();

}  // namespace flip::runtime
