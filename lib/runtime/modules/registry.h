// The modules and functions of this process. Readers may be in any context; there is one writer at a time.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "format/records.h"
#include "runtime/modules/module.h"

namespace flip::runtime {

using format::FunctionKey;
using format::Tier;

inline constexpr uint64_t kSampleUnitNs = 4'000'000;

// What all threads share about a function with sleds. Its calls are counted per thread.
struct Function {
  FunctionKey key;
  uint64_t counted_until_ns;      // The controller's: no promotion before this time.
  std::atomic<uint32_t> samples;  // Those that had it on the stack, weighed in units of kSampleUnitNs.
  std::atomic<uint32_t> latest_sample;
  uint32_t tier_changes;
  std::atomic<Tier> tier;
  Tier highest_tier;  // What its engine can do: kOff if its code is left alone, kCounted if it cannot be
                      // timed.
  uint8_t demotions;
  std::atomic<bool>
      was_innermost;  // Of the functions with sleds, in the latest sample that had it on the stack.
};

// The first id belongs to no module. Calibration calls it.
inline constexpr FunctionId kProbeFunction = 0;

// The next ids are labels. They have counts, tiers and call paths like functions, but no code.
inline constexpr FunctionId kIdleLabel = 1;
inline constexpr FunctionId kBarrierLabel = 2;
inline constexpr FunctionId kEndOfRegionLabel = 3;  // While it is timed, so are parallel regions.
inline constexpr FunctionId kTaskWaitLabel = 4;
inline constexpr FunctionId kOtherRegionsLabel = 5;  // The program's regions follow.
inline constexpr FunctionId kFirstSledFunction = kOtherRegionsLabel + 1 + 4000;

constexpr bool IsWait(FunctionId id) { return id >= kIdleLabel && id < kOtherRegionsLabel; }

// Fixes the number of functions that can ever be added, since call counts cannot move. Returns false on
// failure.
bool ReserveFunctions(size_t capacity);
size_t FunctionCapacity();
std::span<Function> Functions();

// Gives ids to the functions of `module`. Returns false if there is no room.
bool AddFunctions(Module& module);
std::span<Function> FunctionsOf(const Module& module);
FunctionId FunctionAt(const Module& module, uint64_t link_address);  // kNoFunction if none starts there.

inline constexpr size_t kMaxModules = 16384;

// Sets the module's index. Returns false if there is no room.
bool AddModule(Module& module);
std::span<Module* const> Modules();
const Module* ModuleAt(uintptr_t address);

// Whether `address` is in code that an engine has generated.
bool InStubs(uintptr_t address);

// Changes whenever a module is loaded or closed, so that caches of addresses can be dropped.
uint64_t ModuleGeneration();
uint64_t NextModuleGeneration();

}  // namespace flip::runtime
