// The functions of CUPTI and of the driver that the back end calls.
#pragma once

#include <cupti.h>

#include <string>

#include "runtime/services/gpu/interface.h"

namespace flip::runtime::gpu {

// clang-format off
#define FLIP_CUPTI_FUNCTIONS(X)                                                                      \
  X(cuptiGetVersion) X(cuptiGetResultString) X(cuptiGetTimestamp) X(cuptiGetCallbackName)            \
  X(cuptiSubscribe) X(cuptiUnsubscribe) X(cuptiEnableCallback) X(cuptiActivityRegisterCallbacks)     \
  X(cuptiActivityEnable) X(cuptiActivityDisable) X(cuptiActivityFlushAll)                            \
  X(cuptiActivityGetNextRecord) X(cuptiActivityGetNumDroppedRecords)
#define FLIP_DRIVER_FUNCTIONS(X)                                                                     \
  X(cuCtxGetDevice) X(cuDeviceGetName) X(cuDeviceGetUuid_v2) X(cuStreamIsCapturing)                  \
  X(cuPointerGetAttributes) X(cuArray3DGetDescriptor_v2)
// clang-format on

struct Libraries {
#define FLIP_FIELD(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  FLIP_CUPTI_FUNCTIONS(FLIP_FIELD)
  FLIP_DRIVER_FUNCTIONS(FLIP_FIELD)
#undef FLIP_FIELD
};

inline constinit Libraries cuda{};
inline constinit const Host* host =
    nullptr;  // Null in a process that has only inherited the driver's variable.

// Fills in `cuda`. Returns why it cannot, or nothing.
std::string OpenLibraries();

std::string Describe(CUptiResult result);

}  // namespace flip::runtime::gpu
