// The x86-64 instructions of sleds and stubs. docs/design.md shows them.
//
// In every tier a sled starts with one instruction, and tiers differ only in its first few bytes, the head.
// So one atomic store changes the tier, no thread can be stopped inside the change, and no count is lost.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/elf/sled_map.h"
#include "runtime/modules/registry.h"

namespace flip::runtime {

// The stub of a tail exit steps over the red zone, and pushes the target of the jump.
inline constexpr size_t kRedZoneBytes = 128;
inline constexpr size_t kTailStubStep = kRedZoneBytes + sizeof(uintptr_t);

struct SledCode {
  std::array<uint8_t, kSledBytes> bytes{};
  size_t head = 0;
};

struct SledSite {
  uintptr_t address = 0;
  SledKind kind = SledKind::kEntry;
  FunctionId function = 0;
};

// Whether the code at `site` is a sled as the compiler left it, at an address where its head can be swapped.
bool IsPatchable(const SledSite& site);

// Clang before 19 puts a sled in front of a conditional tail call, where it runs whether or not that is
// taken.
bool PrecedesConditionalJump(const SledSite& site);

SledCode EncodeSled(const SledSite& site, Tier tier, uintptr_t stub);

// These need writable code. The first is for a sled that is as the compiler left it.
void WriteSled(uintptr_t address, const SledCode& code);
void SwapHead(uintptr_t address, const SledCode& code);

// Fills an area within reach of the sleds: a copy of the fast path, the stubs of entries, those of tail
// exits, and an unwind table for all three.
class StubWriter {
 public:
  static size_t FixedBytes();
  static size_t MaxBytes(const SledSite& site);

  // The fast path reads the TSC; without `use_fast_path` every event goes to the general code.
  StubWriter(AddressRange area, bool use_fast_path);

  // Returns where a timed sled jumps to.
  uintptr_t Add(const SledSite& site);
  // After the last stub.
  void WriteUnwindTable() const;

 private:
  AddressRange area_;
  uintptr_t enter_;
  uintptr_t exit_;
  uintptr_t tail_exit_;
  uintptr_t next_;       // Entries' stubs grow upwards.
  uintptr_t last_tail_;  // The others grow downwards.
};

}  // namespace flip::runtime
