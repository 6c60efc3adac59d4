// Writes an .eh_frame_hdr and an .eh_frame for generated code, so that the program's own unwinder gets
// through it. binary/find_object.cc hands them out.
#pragma once

#include <dwarf.h>

#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "runtime/arch/cpu.h"
#include "runtime/modules/module.h"

namespace flip::runtime {

inline constexpr size_t kUnwindTableBytes = 384;  // At the end of each area of generated code.
inline constexpr uint8_t kDwarfPc = 16;

class UnwindTableWriter {
 public:
  // The bytes at `address` must be zeros, which end the table.
  explicit UnwindTableWriter(uintptr_t address) : next_(reinterpret_cast<uint8_t*>(address)) {
    // Without a search table.
    constexpr size_t kIndexBytes = 16;
    Bytes({1, DW_EH_PE_absptr, DW_EH_PE_omit, DW_EH_PE_omit});
    Value(address + kIndexBytes);
    next_ = reinterpret_cast<uint8_t*>(address + kIndexBytes);
  }

  // Describes `code` as a signal frame that has interrupted other code, whose own tables apply from there on.
  // Both callbacks write an expression.
  void AddStandIn(AddressRange code, auto stack_pointer, auto address) {
    // libgcc tells frames apart by this address, so it must not be that of any real frame.
    constexpr uint8_t kFrameAddressOffset = 4;
    AddFrame(code, {'z', 'R', 'S', 0}, [&] {
      Bytes({DW_CFA_def_cfa, kDwarfSp, kFrameAddressOffset, DW_CFA_val_expression, kDwarfSp});
      Block(stack_pointer);
      Bytes({DW_CFA_val_expression, kDwarfPc});
      Block(address);
    });
  }

  // Describes `code` as a function that saves no register. `depth` writes an expression for the bytes between
  // the stack pointer and the return address.
  void AddLeaf(AddressRange code, auto depth) {
    AddFrame(code, {'z', 'R', 0}, [&] {
      Bytes({DW_CFA_def_cfa_expression});
      Block([&] {
        depth();
        Bytes({DW_OP_breg0 + kDwarfSp, sizeof(uintptr_t), DW_OP_plus});
      });
      Bytes({DW_CFA_offset | kDwarfPc, 1});
    });
  }

  void Bytes(std::initializer_list<uint8_t> bytes) {
    for (const uint8_t byte : bytes) *next_++ = byte;
  }

  // For expressions.
  void PushRegister(uint8_t number) { Bytes({static_cast<uint8_t>(DW_OP_breg0 + number), 0}); }
  void Add(uint64_t number) {
    Bytes({DW_OP_const8u});
    Value(number);
    Bytes({DW_OP_plus});
  }

 private:
  void Value(auto value) {
    std::memcpy(next_, &value, sizeof value);
    next_ += sizeof value;
  }

  void Block(auto content) {
    uint8_t* start = ++next_;
    content();
    start[-1] = next_ - start;
  }

  void Entry(auto content) {
    uint8_t* start = next_;
    next_ += sizeof(uint32_t);
    content();
    while ((next_ - start) % sizeof(uint64_t) != 0) Bytes({DW_CFA_nop});
    const uint32_t length = next_ - start - sizeof(uint32_t);
    std::memcpy(start, &length, sizeof length);
  }

  void AddFrame(AddressRange code, std::initializer_list<uint8_t> augmentation, auto rules) {
    constexpr uint8_t kMinusEight = 0x78;  // The unit of offsets, as a signed LEB128.
    const uint8_t* common_entry = next_;
    Entry([&] {
      Value(uint32_t{0});
      Bytes({1});
      Bytes(augmentation);
      Bytes({1, kMinusEight, kDwarfPc, 1, DW_EH_PE_absptr});
    });
    Entry([&] {
      Value(static_cast<uint32_t>(next_ - common_entry));
      Value(code.begin);
      Value(code.end - code.begin);
      Bytes({0});
      rules();
    });
  }

  uint8_t* next_;
};

}  // namespace flip::runtime
