// Decodes a function's x86-64 code, and follows registers far enough to tell what an indirect call is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace flip::analysis {

struct CodeRange {
  uint64_t address = 0;
  std::span<const std::byte> bytes;

  [[nodiscard]] bool Contains(uint64_t other) const { return other - address < bytes.size(); }
};

// What is known of an address in a register or an operand.
struct Target {
  enum class Kind : uint8_t {
    kUnknown,
    kAddress,       // It is `number`.
    kPointerAt,     // It was loaded from the address `number`.
    kVirtualSlot,   // It was loaded from offset `number` of an object's vtable.
    kField,         // It was loaded from offset `number` of something, perhaps a vtable.
    kTableEntry,    // It was loaded from an array of pointers.
    kSwitchOffset,  // It comes from an array of 32-bit distances.
  };

  Kind kind = Kind::kUnknown;
  uint64_t number = 0;
  // A second offset that a slot or field may have: compilers merge `a ? p->f() : p->g()` into one call.
  std::optional<uint64_t> alternative = std::nullopt;

  [[nodiscard]] bool has_offset() const { return kind == Kind::kVirtualSlot || kind == Kind::kField; }

  auto operator<=>(const Target&) const = default;
};

struct Transfer {
  enum class Kind : uint8_t { kCall, kJump, kBranch, kReturn, kTrap };

  Kind kind = Kind::kCall;
  uint64_t address = 0;
  uint64_t next = 0;  // The next instruction that is not padding; 0 at the end of the range.
  Target target;
};

struct PassedAddress {
  Target callee;
  Target argument;
};

struct ScannedCode {
  uint32_t instructions = 0;  // Without padding and sleds.
  uint32_t float_operations = 0;
  uint32_t integer_operations = 0;
  uint32_t memory_operations = 0;
  std::vector<Transfer> transfers;
  std::vector<Target> addresses;  // What it loads or computes that may be a function's address.
  std::vector<PassedAddress> passed;
};

// The first range holds the entry. With `fixed_addresses`, any constant may be an address.
ScannedCode ScanCode(std::span<const CodeRange> ranges, bool fixed_addresses);

// The GOT entry through which a PLT entry jumps.
std::optional<uint64_t> GotEntryOf(const CodeRange& plt_entry);

}  // namespace flip::analysis
