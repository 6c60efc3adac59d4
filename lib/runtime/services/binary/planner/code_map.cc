#include "runtime/services/binary/planner/code_map.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/elf/patch_plan.h"
#include "base/error.h"
#include "runtime/record/frame_rule.h"

namespace flip::binary {
namespace {

uint64_t BeginOfCode(const CodeFile& file) {
  const auto first = std::ranges::find_if(file.sections(), &Section::is_code);
  return first != file.sections().end() ? first->address : 0;
}

uint64_t EndOfCode(const CodeFile& file) {
  uint64_t end = 0;
  for (const Section& section : file.sections()) {
    if (section.is_code()) end = section.end();
  }
  return end;
}

// The second is a block that LLVM has given a section of its own.
bool NamesColdPart(std::string_view symbol) {
  const std::string_view stem = symbol.substr(0, symbol.find_last_not_of(".0123456789") + 1);
  return stem.ends_with(".cold") || stem.ends_with(".__part");
}

}  // namespace

CodeMap::CodeMap(const CodeFile& file, Decoder& decoder)
    : file_(file),
      decoder_(decoder),
      unwind_index_(file.image().FindSection(".eh_frame_hdr").value_or(ElfSection{})),
      unwind_entries_(file.image().FindSection(".eh_frame").value_or(ElfSection{})),
      begin_(BeginOfCode(file)),
      end_(EndOfCode(file)) {
  const UnwindTables tables = ReadUnwindTables(file);
  FindParts(tables);
  for (const uint64_t pad : tables.landing_pads) targets_.Add(pad);
  for (const Section& section : file.sections()) {
    if (section.is_code()) Sweep(section);
  }
  std::ranges::sort(stray_jumps_, {}, &Jump::target);
  uint64_t previous = 0;
  file.ForEachPointer(begin_, end_,
                      [&](uint64_t address) { NotePointer(address, std::exchange(previous, address)); });
  FollowTables();
  FindColdParts();
}

void CodeMap::FindParts(const UnwindTables& tables) {
  std::vector<Part> starts;
  file_.ForEachSymbol([&](const Elf64_Sym& symbol, std::string_view name) {
    targets_.Add(symbol.st_value);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) return;
    starts.push_back({.address = symbol.st_value,
                      .end = symbol.st_value + symbol.st_size,
                      .is_named = true,
                      .is_cold = NamesColdPart(name)});
  });
  // Unwinders know the return from a signal handler by its bytes.
  for (const UnwindEntry& entry : tables.entries) {
    starts.push_back(
        {.address = entry.address, .end = entry.address + entry.size, .is_function = !entry.is_signal_frame});
  }
  SetBounds(starts);
  for (Part& part : parts_) {
    part_starts_.Add(part.address);
    targets_.Add(part.address);
    if (part.address == file_.entry_point() && !file_.image().IsSharedLibrary()) part.is_function = false;
  }
}

// A part ends where the next begins at the latest, and there if nothing tells its size.
void CodeMap::SetBounds(std::vector<Part>& starts) {
  std::ranges::sort(starts, {}, &Part::address);
  for (Part& start : starts) {
    if (!parts_.empty() && parts_.back().address == start.address) {
      Part& part = parts_.back();
      part.end = std::max(part.end, start.end);
      part.is_named = part.is_named || start.is_named;
      part.is_cold = part.is_cold || start.is_cold;
      part.is_function = part.is_function && start.is_function;
    } else if (const Section* section = file_.SectionOf(start.address);
               section != nullptr && section->has_functions()) {
      parts_.push_back(std::move(start));
    }
  }
  for (size_t index = 0; index < parts_.size(); ++index) {
    Part& part = parts_[index];
    const uint64_t next = index + 1 < parts_.size() ? parts_[index + 1].address : end_;
    const uint64_t limit = std::min(next, file_.SectionOf(part.address)->end());
    part.end = part.end > part.address ? std::min(part.end, limit) : limit;
  }
}

// The gaps between parts are decoded too: code that nothing describes can still jump into a function.
void CodeMap::Sweep(const Section& section) {
  uint64_t done = section.address;
  for (auto part = std::ranges::lower_bound(parts_, done, {}, &Part::address);
       part != parts_.end() && part->address < section.end(); ++part) {
    SweepRange(section, done, part->address, kNoPart);
    SweepRange(section, part->address, part->end, part - parts_.begin());
    instruction_starts_.Add(done = part->end);
  }
  SweepRange(section, done, section.end(), kNoPart);
}

void CodeMap::SweepRange(const Section& section, uint64_t begin, uint64_t end, size_t part) {
  const bool has_fixed_addresses = file_.has_fixed_addresses();
  const std::span<const std::byte> code = section.bytes.first(end - section.address);
  Part gap;
  Part& home = part != kNoPart ? parts_[part] : gap;
  std::optional<uint64_t> callee;
  bool takes_own_address = false;
  for (uint64_t address = begin; address < end;) {
    const Instruction instruction = decoder_.Decode(code.subspan(address - section.address), address);
    instruction_starts_.Add(address);
    address = instruction.end();
    if (callee && instruction.reads_flags) {
      if (Part* called = PartAt(*callee)) called->returns_flags = true;
    }
    callee.reset();
    if (instruction.flow != Flow::kOnward) {
      if (instruction.has_target()) NoteTransfer(instruction, part);
      if (instruction.flow == Flow::kCall) callee = instruction.target();
      if (instruction.flow == Flow::kInvalid) home.is_undecodable = true;
      if (instruction.flow == Flow::kIndirectJump) home.has_indirect_jump = true;
    }
    if (instruction.is_rip_relative) {
      NoteAddress(instruction.rip_operand(), !instruction.is_lea);
      if (instruction.is_lea) NotePossibleTable(instruction.rip_operand(), part);
      takes_own_address = takes_own_address || instruction.rip_operand() == begin;
    }
    if (!has_fixed_addresses || instruction.has_target()) continue;
    if (instruction.flow == Flow::kIndirectJump && instruction.is_indexed)
      fixed_tables_.insert(instruction.displacement());
    // Any constant may be an address.
    if (instruction.immediate_bytes >= sizeof(int32_t)) {
      NoteAddress(instruction.immediate(), false);
      takes_own_address = takes_own_address || static_cast<uint64_t>(instruction.immediate()) == begin;
    }
    if (instruction.displacement_bytes >= sizeof(int32_t) && !instruction.is_rip_relative)
      NoteAddress(instruction.displacement(), !instruction.is_lea);
  }
  if (takes_own_address && home.has_taken_labels && home.has_indirect_jump) home.loops_to_entry = true;
}

void CodeMap::NoteTransfer(const Instruction& instruction, size_t source) {
  const uint64_t target = instruction.target();
  targets_.Add(target);
  if (instruction.length == Hook::kBytes && instruction.immediate_bytes == sizeof(int32_t) &&
      source != kNoPart && part_starts_.Contains(target)) {
    direct_calls_.push_back({static_cast<uint32_t>(instruction.address), static_cast<uint32_t>(target),
                             static_cast<uint32_t>(source)});
  }
  const Part* home = source != kNoPart ? &parts_[source] : nullptr;
  if (!instruction.is_call() &&
      (home == nullptr || ((!home->is_named || home->is_cold) && !home->Contains(target))))
    stray_jumps_.push_back({instruction.address, target});
  if (instruction.flow == Flow::kCall) {
    called_.Add(target);
    if (source != kNoPart && target != parts_[source].address && parts_[source].Contains(target))
      parts_[source].has_taken_labels = true;
  } else if (source != kNoPart && !parts_[source].Contains(target)) {
    jumps_between_parts_.push_back({target, source, instruction.flow == Flow::kBranch});
  } else if (source != kNoPart && target == parts_[source].address) {
    parts_[source].loops_to_entry = true;
  }
}

void CodeMap::NotePossibleTable(uint64_t address, size_t source) {
  const uint64_t first_target = address + EntryAt<int32_t>(file_.BytesFrom(address), 0);
  if (first_target >= begin_ && first_target <= end_ && !part_starts_.Contains(address))
    possible_tables_.push_back({address, source});
}

void CodeMap::NoteAddress(uint64_t address, bool is_read) {
  if (address < begin_ || address >= end_) return;
  targets_.Add(address);
  taken_.Add(address);
  // Bytes that are read as data must stay as they are, even a function's first.
  if (is_read) targets_.Add(address + 1);
  if (part_starts_.Contains(address)) return;
  if (Part* part = PartAt(address)) part->has_taken_labels = true;
}

void CodeMap::NotePointer(uint64_t address, uint64_t previous) {
  // Other data often looks like a pointer, but seldom like one to an instruction.
  if (!instruction_starts_.Contains(address)) return;
  targets_.Add(address);
  taken_.Add(address);
  Part* part = PartAt(address);
  if (part == nullptr) return;
  if (address != part->address) part->has_table_targets = true;
  // Next to a label of the function, its first address is a label too.
  if (part->has_indirect_jump && part->Contains(previous) &&
      (address == part->address) != (previous == part->address))
    part->loops_to_entry = true;
}

// Position-independent code has tables of distances from the table. Nothing tells their length, so
// each is read for as long as it leads to instructions.
void CodeMap::FollowTables() {
  std::ranges::sort(possible_tables_, {}, &Reference::target);
  possible_tables_.erase(std::ranges::unique(possible_tables_, {}, &Reference::target).begin(),
                         possible_tables_.end());
  size_t entries_left = file_.image().file_size();
  for (const Reference& table : possible_tables_) {
    const std::span<const std::byte> entries = file_.BytesFrom(table.target);
    // The distances have 64 bits in the large code model.
    const size_t stride = EntryAt<int64_t>(entries, 0) == EntryAt<int32_t>(entries, 0) ? 2 : 1;
    for (size_t index = 0; index < entries.size() / sizeof(int32_t); index += stride) {
      const uint64_t target = table.target + EntryAt<int32_t>(entries, index);
      if (!instruction_starts_.Contains(target)) break;
      if (entries_left-- == 0) throw Error("its jump tables overlap");
      targets_.Add(target);
      Part* part = PartAt(target);
      if (part == nullptr) continue;
      if (target != part->address) part->has_table_targets = true;
      if (table.source == kNoPart) continue;
      if (part != &parts_[table.source]) {
        table_jumps_between_parts_.push_back({target, table.source});
      } else if (target == part->address) {
        part->loops_to_entry = true;
      }
    }
  }
}

// Without a name, a cold part is code that nothing calls, and that either starts inside a frame, or lies
// where linkers put cold code and is reached in a way that tail calls are not.
void CodeMap::FindColdParts() {
  for (Part& part : parts_) {
    if (!part.is_named && !called_.Contains(part.address) && StackIsAsAtEntry(part, part.address) == false)
      part.is_cold = true;
  }
  for (const auto& [target, source, is_conditional] : jumps_between_parts_) {
    Part* part = PartAt(target);
    if (part == nullptr || part->is_named || called_.Contains(part->address) ||
        taken_.Contains(part->address))
      continue;
    if (target < parts_[source].address && (is_conditional || target != part->address)) part->is_cold = true;
  }

  for (const auto* jumps : {&jumps_between_parts_, &table_jumps_between_parts_}) {
    for (const Reference& jump : *jumps) {
      Part* part = PartAt(jump.target);
      Part& source = parts_[jump.source];
      if (part == nullptr || !part->is_cold || source.is_cold) continue;
      if (!part->owner) {
        part->owner = jump.source;
        source.cold_parts.push_back(part - parts_.data());
      }
      if (jumps == &table_jumps_between_parts_) part->has_table_targets = true;
    }
  }
  for (const Reference& jump : jumps_between_parts_) {
    const std::optional<size_t> owner = parts_[jump.source].owner;
    if (owner && jump.target == parts_[*owner].address) parts_[*owner].loops_to_entry = true;
  }
  for (Part& part : parts_) {
    if (part.is_cold) part.is_function = false;
    if (!part.owner) continue;
    Part& owner = parts_[*part.owner];
    owner.is_undecodable = owner.is_undecodable || part.is_undecodable;
    owner.has_indirect_jump = owner.has_indirect_jump || part.has_indirect_jump;
    owner.has_table_targets = owner.has_table_targets || part.has_table_targets;
    owner.has_taken_labels = owner.has_taken_labels || part.has_taken_labels;
  }
}

Part* CodeMap::PartAt(uint64_t address) { return const_cast<Part*>(std::as_const(*this).PartAt(address)); }

const Part* CodeMap::PartAt(uint64_t address) const {
  const auto after = std::ranges::upper_bound(parts_, address, {}, &Part::address);
  return after != parts_.begin() && std::prev(after)->Contains(address) ? &*std::prev(after) : nullptr;
}

bool CodeMap::HasTarget(uint64_t begin, uint64_t end) const {
  while (begin < end && !targets_.Contains(begin)) ++begin;
  return begin < end;
}

Instruction CodeMap::InstructionAt(uint64_t address) const {
  const Section* section = file_.SectionOf(address);
  if (section == nullptr || !section->is_code()) return {{}, address};
  return decoder_.Decode(section->bytes.subspan(address - section->address), address);
}

std::vector<Instruction> CodeMap::InstructionsOf(const Part& part, uint64_t bytes) const {
  const std::span<const std::byte> code = file_.BytesFrom(part.address).first(part.end - part.address);
  std::vector<Instruction> instructions;
  for (uint64_t offset = 0; offset < std::min(bytes, code.size()); offset += instructions.back().length)
    instructions.push_back(decoder_.Decode(code.subspan(offset), part.address + offset));
  return instructions;
}

std::optional<bool> CodeMap::StackIsAsAtEntry(const Part& part, uint64_t address) const {
  using Kind = runtime::FrameRule::Kind;
  const auto [function, rule] = runtime::DescribeCode(unwind_index_, unwind_entries_, address);
  if (function != part.address || rule.kind == Kind::kUnknown) return std::nullopt;
  return rule.kind == Kind::kFromSp && rule.cfa_offset == sizeof(uint64_t);
}

}  // namespace flip::binary
