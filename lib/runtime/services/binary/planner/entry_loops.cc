#include "runtime/services/binary/planner/entry_loops.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>
#include <vector>

#include "base/bytes.h"
#include "base/elf/sled_map.h"
#include "runtime/services/binary/planner/code_map.h"

namespace flip::binary {
namespace {

// Finds the ways from one function's own code to its entry sled.
class LoopFinder {
 public:
  LoopFinder(const CodeFile& file, const CodeMap& code, const SledMap& map, const SledFunction& function)
      : file_(file),
        code_(code),
        map_(map),
        sleds_(map.SledsOf(function)),
        start_(function.address),
        sled_(sleds_.front().address),
        body_(sled_ + kSledBytes) {}

  // Empty if there may be others.
  std::optional<std::vector<Bypass>> Find() && {
    // A prologue is never inside a loop.
    if (const Instruction first = code_.InstructionAt(body_); first.grows_stack && HasFrameAt(first.end()))
      return std::vector<Bypass>();
    extents_.push_back({body_, EndOfCodeAt(sled_)});
    // A table can lead to more code, and that to more tables.
    while (extents_read_ < extents_.size()) {
      if (!ReadCode()) return std::nullopt;
      FindTables();
    }
    if (!FollowIndirectJumps()) return std::nullopt;
    return std::move(bypasses_);
  }

 private:
  struct Extent {
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  struct IndirectJumps {
    std::set<uint64_t> fixed_tables;
    std::set<uint64_t> relative_tables;
    bool adds_distance = false;
    bool is_computed = false;
  };

  // Between a block's label and the sled there can be padding and an `endbr64`.
  [[nodiscard]] bool LeadsToSled(uint64_t target) const {
    while (target >= start_ && target < sled_) {
      const Instruction instruction = code_.InstructionAt(target);
      if (instruction.ends_flow() || (!instruction.is_padding && !instruction.is_landing_mark)) return false;
      target = instruction.end();
    }
    return target == sled_;
  }

  [[nodiscard]] bool HasFrameAt(uint64_t address) const {
    const Part* part = code_.PartAt(address);
    return part != nullptr && code_.StackIsAsAtEntry(*part, address) == false;
  }

  [[nodiscard]] bool IsTailCall(const Instruction& jump) const {
    const auto exits = sleds_.subspan(1);
    const auto sled = std::ranges::lower_bound(exits, jump.address - kSledBytes, {}, &Sled::address);
    return sled != exits.end() && sled->address + kSledBytes == jump.address &&
           sled->kind == SledKind::kTailExit;
  }

  [[nodiscard]] bool IsInside(uint64_t address) const {
    return LeadsToSled(address) || std::ranges::any_of(extents_, [&](const Extent& extent) {
             return address >= extent.begin && address < extent.end;
           });
  }

  // Without a symbol or an unwind entry, the code goes on until the next one that is known.
  [[nodiscard]] uint64_t EndOfCodeAt(uint64_t address) const {
    if (const Part* part = code_.PartAt(address)) return part->end;
    uint64_t end = address + file_.BytesFrom(address).size();
    const auto part = std::ranges::upper_bound(code_.parts(), address, {}, &Part::address);
    if (part != code_.parts().end()) end = std::min(end, part->address);
    const auto function = std::ranges::upper_bound(map_.functions, address, {}, &SledFunction::address);
    return function != map_.functions.end() ? std::min<uint64_t>(end, function->address) : end;
  }

  // LLVM can move blocks to other sections. Without exit sleds, a tail call looks the same.
  [[nodiscard]] std::optional<Extent> MovedBlockAt(uint64_t target) const {
    const Section* section = file_.SectionOf(target);
    if (section == nullptr || !section->has_functions()) return std::nullopt;
    const Part* part = code_.PartAt(target);
    const uint64_t begin = part != nullptr ? part->address : target;
    if ((part != nullptr && part->is_named && !part->is_cold) ||
        std::ranges::binary_search(map_.functions, begin, {}, &SledFunction::address))
      return std::nullopt;
    return Extent{begin, EndOfCodeAt(target)};
  }

  void FollowJumpOut(uint64_t target) {
    if (IsInside(target)) return;
    if (const std::optional<Extent> block = MovedBlockAt(target)) extents_.push_back(*block);
  }

  // Unlike a jump's target, what was read as a table's entry may be any number.
  [[nodiscard]] bool MayBeOwnBlock(uint64_t target) const {
    return IsInside(target) || (code_.PartAt(target) != nullptr && MovedBlockAt(target));
  }

  bool ReadCode() {
    while (extents_read_ < extents_.size()) {
      const Extent extent = extents_[extents_read_++];
      for (uint64_t at = extent.begin; at < extent.end; at = instructions_.back().end()) {
        const Instruction& instruction = instructions_.emplace_back(code_.InstructionAt(at));
        if (instruction.flow == Flow::kInvalid) return false;
        if (!instruction.has_target() || instruction.is_call() || IsTailCall(instruction)) continue;
        if (!LeadsToSled(instruction.target())) {
          FollowJumpOut(instruction.target());
        } else if (!AddBypass(at + instruction.immediate_at, instruction.immediate_bytes,
                              instruction.end())) {
          return false;
        }
      }
    }
    return true;
  }

  // `origin` is what the number at `address` counts from.
  bool AddBypass(uint64_t address, size_t bytes, uint64_t origin) {
    const auto distance = static_cast<int64_t>(body_ - origin);
    if (address > UINT32_MAX || file_.SectionOf(address)->is_writable() ||
        (bytes == 1 && distance > INT8_MAX))
      return false;
    bypasses_.push_back({static_cast<uint32_t>(address),
                         static_cast<uint32_t>(std::min(bytes, sizeof(uint32_t))),
                         static_cast<uint32_t>(distance)});
    return true;
  }

  [[nodiscard]] bool IndexesFixedTable(const Instruction& instruction) const {
    const uint64_t table = instruction.displacement();
    const Section* section = file_.SectionOf(table);
    return file_.has_fixed_addresses() && instruction.is_indexed && section != nullptr &&
           !section->is_writable() && !TargetsOf<uint64_t>(table, {}).empty();
  }

  [[nodiscard]] bool TakesOwnAddress(const Instruction& instruction) const {
    if (instruction.is_lea && instruction.is_rip_relative) return LeadsToSled(instruction.rip_operand());
    return file_.has_fixed_addresses() && !instruction.has_target() &&
           instruction.immediate_bytes >= sizeof(int32_t) && LeadsToSled(instruction.immediate());
  }

  // A switch has a table. Any other such jump is a computed goto, and its labels can be kept anywhere.
  void FindTables() {
    jumps_ = {};
    for (size_t index = 0; index < instructions_.size(); ++index) {
      const Instruction& instruction = instructions_[index];
      if (instruction.is_lea && instruction.is_rip_relative)
        jumps_.relative_tables.insert(instruction.rip_operand());
      if (instruction.flow != Flow::kIndirectJump || IsTailCall(instruction) ||
          HasFrameAt(instruction.address))
        continue;
      if (IndexesFixedTable(instruction)) {
        jumps_.fixed_tables.insert(instruction.displacement());
      } else if (index > 0 && IndexesFixedTable(instructions_[index - 1])) {
        jumps_.fixed_tables.insert(instructions_[index - 1].displacement());
      } else if (index > 0 && instructions_[index - 1].adds_registers) {
        jumps_.adds_distance = true;
      } else {
        jumps_.is_computed = true;
      }
    }
    for (const uint64_t table : jumps_.fixed_tables) {
      for (const uint64_t target : TargetsOf<uint64_t>(table, jumps_.fixed_tables)) {
        if (MayBeOwnBlock(target)) FollowJumpOut(target);
      }
    }
  }

  // Nothing tells whose block it is, if only a computed goto leads there.
  [[nodiscard]] bool UnreadBlockJumpsToSled() const {
    const std::span<const Jump> jumps = code_.stray_jumps();
    for (auto jump = std::ranges::lower_bound(jumps, start_, {}, &Jump::target);
         jump != jumps.end() && jump->target <= sled_; ++jump) {
      const auto is_its_tail_sled = [&](const Sled& sled) {
        return sled.kind == SledKind::kTailExit && sled.address + kSledBytes == jump->address;
      };
      if (LeadsToSled(jump->target) && !IsInside(jump->address) && MovedBlockAt(jump->address) &&
          std::ranges::none_of(map_.sleds, is_its_tail_sled))
        return true;
    }
    return false;
  }

  bool FollowIndirectJumps() {
    const auto& [fixed_tables, relative_tables, adds_distance, is_computed] = jumps_;
    if (fixed_tables.empty() && !adds_distance && !is_computed) return true;
    // A label there could be compared, and cannot be told from a pointer to the function.
    if (std::ranges::any_of(instructions_, [&](const Instruction& one) { return TakesOwnAddress(one); }))
      return false;
    for (uint64_t label = start_; is_computed && label <= sled_; ++label) {
      if (code_.IsTaken(label) && LeadsToSled(label)) return false;
    }
    if (is_computed && UnreadBlockJumpsToSled()) return false;
    // The distances may count from a label.
    if (adds_distance && std::ranges::any_of(relative_tables, [&](uint64_t base) { return IsInside(base); }))
      return false;
    return FollowTables<uint64_t>(fixed_tables) && FollowTables<int32_t>(relative_tables);
  }

  template <typename Entry>
  static uint64_t OriginOf(uint64_t table) {
    return sizeof(Entry) == sizeof(uint64_t) ? 0 : table;
  }

  // Nothing tells a table's length, so it is read for as long as it leads into the function. Cases that
  // cannot happen share one empty block, whose address is that of whatever code comes next.
  template <typename Entry>
  [[nodiscard]] std::vector<uint64_t> TargetsOf(uint64_t table, const std::set<uint64_t>& tables) const {
    const std::span<const std::byte> bytes = file_.BytesFrom(table);
    std::vector<uint64_t> targets;
    std::optional<uint64_t> empty_block;
    for (size_t index = 0; index < bytes.size() / sizeof(Entry); ++index) {
      const uint64_t entry = table + index * sizeof(Entry);
      const uint64_t target = OriginOf<Entry>(table) + EntryAt<Entry>(bytes, index);
      if (index > 0 && (tables.contains(entry) || (code_.StartsFixedTable(entry) && !IsInside(target))))
        break;
      if (!MayBeOwnBlock(target)) {
        const Section* section = file_.SectionOf(target - 1);
        if (section == nullptr || !section->is_code() || empty_block.value_or(target) != target) break;
        empty_block = target;
      }
      targets.push_back(target);
    }
    while (!targets.empty() && targets.back() == empty_block) targets.pop_back();
    return targets;
  }

  template <typename Entry>
  bool FollowTables(const std::set<uint64_t>& tables) {
    for (const uint64_t table : tables) {
      const uint64_t origin = OriginOf<Entry>(table);
      const std::vector<uint64_t> targets = TargetsOf<Entry>(table, tables);
      if (origin == 0 && MayEndInPointers(targets)) return false;
      for (size_t index = 0; index < targets.size(); ++index) {
        if (LeadsToSled(targets[index]) && !AddBypass(table + index * sizeof(Entry), sizeof(Entry), origin))
          return false;
      }
    }
    return true;
  }

  // What follows a table may be a pointer to the function, and then pointers to others without a name.
  [[nodiscard]] bool MayEndInPointers(const std::vector<uint64_t>& targets) const {
    for (const uint64_t target : std::views::reverse(targets)) {
      if (LeadsToSled(target)) return !BoundsIndexBy(targets.size() - 1);
      if (target >= body_ && target < extents_.front().end) break;
    }
    return false;
  }

  // With a comparison or a mask.
  [[nodiscard]] bool BoundsIndexBy(size_t last) const {
    return std::ranges::any_of(instructions_, [&](const Instruction& instruction) {
      return instruction.replaces_flags && instruction.immediate() == static_cast<int64_t>(last);
    });
  }

  const CodeFile& file_;
  const CodeMap& code_;
  const SledMap& map_;
  std::span<const Sled> sleds_;
  uint64_t start_;
  uint64_t sled_;
  uint64_t body_;  // Behind the entry sled.
  std::vector<Extent> extents_;
  size_t extents_read_ = 0;
  std::vector<Instruction> instructions_;
  IndirectJumps jumps_;
  std::vector<Bypass> bypasses_;
};

}  // namespace

PlanDraft PlanTrueEntries(const CodeFile& file, Decoder& decoder) {
  const SledMap map = ReadSledMap(file.image());
  const CodeMap code(file, decoder);
  PlanDraft plan;
  for (const SledFunction& function : map.functions) {
    if (!std::ranges::binary_search(map.unchecked, function.address)) continue;
    if (const auto bypasses = LoopFinder(file, code, map, function).Find()) {
      plan.bypasses.insert(plan.bypasses.end(), bypasses->begin(), bypasses->end());
    } else {
      plan.skipped.push_back({function.address, PatchObstacle::kLoopsToEntry});
    }
  }
  return plan;
}

}  // namespace flip::binary
