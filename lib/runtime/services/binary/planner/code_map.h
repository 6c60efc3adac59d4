// Where a module's functions are, and every place in its code that control can reach other than from the
// instruction before.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "runtime/services/binary/planner/code_file.h"
#include "runtime/services/binary/planner/decoder.h"
#include "runtime/services/binary/planner/unwind_tables.h"

namespace flip::binary {

// The code of one symbol or unwind entry: a function, or the cold part of one.
struct Part {
  uint64_t address = 0;
  uint64_t end = 0;
  bool is_named = false;
  bool is_cold = false;
  bool is_function = true;
  bool is_undecodable = false;
  bool loops_to_entry = false;
  bool has_indirect_jump = false;
  bool has_table_targets = false;  // Data leads into it, as for a switch.
  bool has_taken_labels = false;   // Code takes an address inside it, and may compute others from that.
  bool returns_flags = false;      // A caller reads them after the call.
  std::optional<size_t> owner = std::nullopt;
  std::vector<size_t> cold_parts = {};

  [[nodiscard]] bool Contains(uint64_t other) const { return other >= address && other < end; }
};

struct DirectCall {
  uint32_t address = 0;
  uint32_t target = 0;
  uint32_t source = 0;  // The index of a part.
};

struct Jump {
  uint64_t address = 0;
  uint64_t target = 0;
};

class CodeMap {
 public:
  // Decodes all of the module's code. Throws Error.
  CodeMap(const CodeFile& file, Decoder& decoder);

  [[nodiscard]] std::span<const Part> parts() const { return parts_; }  // By rising address.
  // Calls and jumps with a 32-bit distance that lead to the start of a part.
  [[nodiscard]] std::span<const DirectCall> direct_calls() const { return direct_calls_; }
  // Those that leave a cold part, or code without a name. By rising target.
  [[nodiscard]] std::span<const Jump> stray_jumps() const { return stray_jumps_; }
  [[nodiscard]] bool HasTarget(uint64_t begin, uint64_t end) const;
  // Whether code or data holds `address` as a value.
  [[nodiscard]] bool IsTaken(uint64_t address) const { return taken_.Contains(address); }
  // Whether some jump takes its target from an array at this fixed address.
  [[nodiscard]] bool StartsFixedTable(uint64_t address) const { return fixed_tables_.contains(address); }
  [[nodiscard]] const Part* PartAt(uint64_t address) const;

  // Invalid outside the code.
  [[nodiscard]] Instruction InstructionAt(uint64_t address) const;
  // Those that start in the first `bytes` of the part.
  [[nodiscard]] std::vector<Instruction> InstructionsOf(const Part& part, uint64_t bytes = UINT32_MAX) const;

  // Whether the return address is on top of the stack, if the unwind entry of `part` tells.
  [[nodiscard]] std::optional<bool> StackIsAsAtEntry(const Part& part, uint64_t address) const;

 private:
  class AddressSet {
   public:
    AddressSet(uint64_t begin, uint64_t end) : begin_(begin), members_(end - begin) {}

    [[nodiscard]] bool Contains(uint64_t address) const {
      return address - begin_ < members_.size() && members_[address - begin_];
    }
    void Add(uint64_t address) {
      if (address - begin_ < members_.size()) members_[address - begin_] = true;
    }

   private:
    uint64_t begin_;
    std::vector<bool> members_;
  };

  struct Reference {
    uint64_t target = 0;
    size_t source = 0;  // The index of a part, or kNoPart.
    bool is_conditional = false;
  };
  static constexpr size_t kNoPart = SIZE_MAX;

  void FindParts(const UnwindTables& tables);
  void SetBounds(std::vector<Part>& starts);
  void Sweep(const Section& section);
  void SweepRange(const Section& section, uint64_t begin, uint64_t end, size_t part);
  void NoteTransfer(const Instruction& instruction, size_t source);
  void NotePossibleTable(uint64_t address, size_t source);
  void NoteAddress(uint64_t address, bool is_read);
  void NotePointer(uint64_t address, uint64_t previous);
  void FollowTables();
  void FindColdParts();
  [[nodiscard]] Part* PartAt(uint64_t address);

  const CodeFile& file_;
  Decoder& decoder_;
  ElfSection unwind_index_;
  ElfSection unwind_entries_;
  uint64_t begin_;  // Of all code.
  uint64_t end_;
  std::vector<Part> parts_;
  AddressSet part_starts_{begin_, end_};
  AddressSet instruction_starts_{begin_, end_ + 1};
  AddressSet targets_{begin_, end_};
  AddressSet called_{begin_, end_};
  AddressSet taken_{begin_, end_};
  std::set<uint64_t> fixed_tables_;
  std::vector<DirectCall> direct_calls_;
  std::vector<Jump> stray_jumps_;
  std::vector<Reference> jumps_between_parts_;
  std::vector<Reference> possible_tables_;
  std::vector<Reference> table_jumps_between_parts_;
};

}  // namespace flip::binary
