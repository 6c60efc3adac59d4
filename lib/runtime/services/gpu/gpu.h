// GPUs and other devices, for other services.
#pragma once

#include "runtime/hooks/service.h"

namespace flip::runtime {

extern Service gpu_service;

// For FLIP's OMPT tool. It takes ompt_set_callback().
void ListenToOffload(int (*set_callback)(int event, void (*callback)()));

}  // namespace flip::runtime
