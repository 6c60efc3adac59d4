// What include/flip/ offers, apart from regions. From any thread; they do nothing unless the process is
// profiled.
#pragma once

#include <cstdint>

#include "runtime/modules/registry.h"

namespace flip::runtime {

void StartRecording();
void StopRecording();
void SaveSnapshot();

// Grows with every start and stop.
uint32_t RecordingSwitches();

// A program that calls the API wants to be profiled, even without sleds. Returns whether it is.
bool StartIfNeeded();

// For the Profiler.
void StartApi(Tier initial_tier);
void ResetApiInChild();

}  // namespace flip::runtime
