// The controls of include/flip/flip.h, which describes them. From any thread, but not from a signal handler.
#pragma once

#include <cstddef>

namespace flip::runtime {

// Those with a result return 0, or -1 after a warning.
void SwitchOn();
void SwitchOff();
void Reset();
int SetTarget(double percent);
int SetFilter(const char* path, size_t size);
int Pin(const char* name, size_t size, int tier);
double EstimatedOverhead();

}  // namespace flip::runtime
