// How cupti_player.cc drives the stand-in for CUPTI.
#pragma once

#include <cupti.h>

#include <chrono>
#include <utility>

constexpr uintptr_t kCapturedStream = 99;
constexpr uintptr_t kPinnedAddress = 4096;

union StandInRecord {
  CUpti_Activity any;
  CUpti_ActivityKernel10 kernel;
  CUpti_ActivityMemcpy6 copy;
  CUpti_ActivityMemset4 fill;
};

inline uint64_t StandInNs() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// The call takes `ns`.
extern "C" void StandInCall(const char* name, const void* arguments, const char* kernel, uint32_t correlation,
                            CUresult result, uint64_t ns);
extern "C" void StandInFinish(const StandInRecord& record, uint32_t correlation, bool is_dropped);
