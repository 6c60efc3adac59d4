// What include/flip/ offers, apart from regions. From any thread; they do nothing unless the process is
// profiled.
#pragma once

#include "runtime/control/orders.h"

namespace flip::runtime {

void StartRecording();
void StopRecording();
void SaveSnapshot();

// A program that calls the API wants to be profiled, even without sleds. Returns whether it is.
bool StartIfNeeded();

// For the Profiler.
void StartApi(const Orders& orders);
void ResetApiInChild();

}  // namespace flip::runtime
