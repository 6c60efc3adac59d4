#include "runtime/record/frame_rule.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "runtime/arch/cpu.h"

namespace flip::runtime {
namespace {

using Kind = FrameRule::Kind;

// Reads past the end give zeros and set `failed`.
class Cursor {
 public:
  Cursor(const ElfSection& section, uint64_t address)
      : section_(section), offset_(address - section.address), end_(section.bytes.size()) {}

  [[nodiscard]] uint64_t address() const { return section_.address + offset_; }
  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] bool AtEnd() const { return failed_ || offset_ >= end_; }

  void Limit(uint64_t length) {
    if (Has(length)) end_ = offset_ + length;
  }
  void Skip(uint64_t length) {
    if (Has(length)) offset_ += length;
  }

  template <typename T>
  T Read() {
    T value{};
    if (Has(sizeof value)) {
      std::memcpy(&value, &section_.bytes[offset_], sizeof value);
      offset_ += sizeof value;
    }
    return value;
  }

  uint64_t Unsigned() { return Leb128(false); }
  int64_t Signed() { return static_cast<int64_t>(Leb128(true)); }

  uint64_t Pointer(uint8_t encoding) {
    const uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address() : 0;
    switch (encoding & 0x0f) {
      case DW_EH_PE_udata4:
        return base + Read<uint32_t>();
      case DW_EH_PE_sdata4:
        return base + Read<int32_t>();
      case DW_EH_PE_absptr:
      case DW_EH_PE_udata8:
      case DW_EH_PE_sdata8:
        return base + Read<uint64_t>();
      default:
        failed_ = true;
        return 0;
    }
  }

 private:
  bool Has(uint64_t length) {
    failed_ = failed_ || offset_ > end_ || length > end_ - offset_;
    return !failed_;
  }

  uint64_t Leb128(bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
      const auto byte = Read<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) == 0)
        return is_signed && (byte & 0x40) != 0 ? value | ~uint64_t{0} << (shift + 7) : value;
    }
    failed_ = true;
    return 0;
  }

  const ElfSection& section_;
  uint64_t offset_;
  uint64_t end_;
  bool failed_ = false;
};

// The address of the last entry that starts at or before `address`.
std::optional<uint64_t> FindEntry(const ElfSection& index, uint64_t address) {
  Cursor header(index, index.address);
  const auto version = header.Read<uint8_t>();
  const auto section_encoding = header.Read<uint8_t>();
  const auto count_encoding = header.Read<uint8_t>();
  const auto table_encoding = header.Read<uint8_t>();
  header.Pointer(section_encoding);
  uint64_t after = header.Pointer(count_encoding);
  if (header.failed() || version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
    return std::nullopt;

  std::optional<uint64_t> entry;
  for (uint64_t first = 0; first < after;) {
    const uint64_t middle = first + (after - first) / 2;
    Cursor row(index, header.address() + middle * 2 * sizeof(int32_t));
    if (index.address + row.Read<int32_t>() <= address) {
      entry = index.address + row.Read<int32_t>();
      first = middle + 1;
    } else {
      after = middle;
    }
  }
  return entry;
}

// A CIE: what the entries of many functions share.
struct CommonEntry {
  uint64_t code_factor = 0;
  int64_t data_factor = 0;
  uint64_t return_register = 0;
  uint8_t address_encoding = DW_EH_PE_absptr;
  bool has_augmentation_data = false;
  bool is_signal_frame = false;
};

// Leaves `cursor` at the instructions.
CommonEntry ReadCommonEntry(Cursor& cursor) {
  cursor.Limit(cursor.Read<uint32_t>());
  cursor.Skip(sizeof(uint32_t));
  const auto version = cursor.Read<uint8_t>();
  Cursor letters = cursor;
  while (cursor.Read<char>() != 0) {
  }
  CommonEntry common;
  common.code_factor = cursor.Unsigned();
  common.data_factor = cursor.Signed();
  common.return_register = version == 1 ? cursor.Read<uint8_t>() : cursor.Unsigned();
  common.has_augmentation_data = letters.Read<char>() == 'z';
  if (!common.has_augmentation_data) return common;

  const uint64_t length = cursor.Unsigned();
  Cursor data = cursor;
  cursor.Skip(length);
  while (const char letter = letters.Read<char>()) {
    if (letter == 'R') common.address_encoding = data.Read<uint8_t>();
    if (letter == 'P') data.Pointer(data.Read<uint8_t>());
    if (letter == 'L') data.Skip(1);
    if (letter == 'S') common.is_signal_frame = true;
  }
  return common;
}

// Runs call frame instructions, keeping only the registers that lead to the caller.
class Interpreter {
 public:
  Interpreter(const CommonEntry& common, uint64_t function, uint64_t address)
      : common_(common), location_(function), address_(address) {}

  FrameRule Run(Cursor& initial, Cursor& instructions) {
    RunAll(initial);
    initial_ = row_;
    RunAll(instructions);
    if (initial.failed() || instructions.failed() || !understood_) return {};
    if (row_.outermost) return {.kind = Kind::kOutermost};
    return row_.rule;
  }

 private:
  struct Row {
    FrameRule rule;
    bool outermost = false;
  };

  void RunAll(Cursor& cursor) {
    while (understood_ && !cursor.AtEnd() && location_ <= address_) Step(cursor);
  }

  void Step(Cursor& cursor) {
    const auto opcode = cursor.Read<uint8_t>();
    const uint8_t operand = opcode & 0x3f;
    switch (opcode < DW_CFA_advance_loc ? opcode : opcode & 0xc0) {
      case DW_CFA_advance_loc:
        return Advance(operand);
      case DW_CFA_advance_loc1:
        return Advance(cursor.Read<uint8_t>());
      case DW_CFA_advance_loc2:
        return Advance(cursor.Read<uint16_t>());
      case DW_CFA_advance_loc4:
        return Advance(cursor.Read<uint32_t>());
      case DW_CFA_def_cfa:
        SetCfaRegister(cursor.Unsigned());
        [[fallthrough]];
      case DW_CFA_def_cfa_offset:
        row_.rule.cfa_offset = static_cast<int32_t>(cursor.Unsigned());
        return;
      case DW_CFA_def_cfa_sf:
        SetCfaRegister(cursor.Unsigned());
        [[fallthrough]];
      case DW_CFA_def_cfa_offset_sf:
        row_.rule.cfa_offset = static_cast<int32_t>(Scaled(cursor.Signed()));
        return;
      case DW_CFA_def_cfa_register:
        return SetCfaRegister(cursor.Unsigned());
      case DW_CFA_def_cfa_expression:
        return SetCfaExpression(cursor);
      case DW_CFA_offset:
        return Save(operand, Scaled(cursor.Unsigned()));
      case DW_CFA_offset_extended:
      case DW_CFA_offset_extended_sf: {
        const uint64_t reg = cursor.Unsigned();
        return Save(reg, Scaled(opcode == DW_CFA_offset_extended ? cursor.Unsigned() : cursor.Signed()));
      }
      case DW_CFA_restore:
        return Restore(operand);
      case DW_CFA_restore_extended:
        return Restore(cursor.Unsigned());
      case DW_CFA_same_value:
        return Save(cursor.Unsigned(), 0);
      case DW_CFA_undefined:
        row_.outermost |= cursor.Unsigned() == common_.return_register;
        return;
      case DW_CFA_register:
        Save(cursor.Unsigned(), 0);
        cursor.Unsigned();
        return;
      case DW_CFA_expression:
      case DW_CFA_val_expression:
        Save(cursor.Unsigned(), 0);
        return cursor.Skip(cursor.Unsigned());
      case DW_CFA_remember_state:
        understood_ = remembered_count_ < remembered_.size();
        if (understood_) remembered_[remembered_count_++] = row_;
        return;
      case DW_CFA_restore_state:
        understood_ = remembered_count_ > 0;
        if (understood_) row_ = remembered_[--remembered_count_];
        return;
      case DW_CFA_GNU_args_size:
        cursor.Unsigned();
        return;
      case DW_CFA_nop:
      case DW_CFA_AARCH64_negate_ra_state:
        return;
      default:
        understood_ = false;
    }
  }

  void Advance(uint64_t delta) { location_ += delta * common_.code_factor; }
  [[nodiscard]] int64_t Scaled(uint64_t offset) const {
    return static_cast<int64_t>(offset * common_.data_factor);
  }

  void SetCfaRegister(uint64_t reg) {
    row_.rule.kind = Kind::kUnknown;
    if (reg == kDwarfSp) row_.rule.kind = Kind::kFromSp;
    if (reg == kDwarfFp) row_.rule.kind = Kind::kFromFp;
  }

  // The one expression that compilers emit: GCC's, for a function that realigns its stack.
  void SetCfaExpression(Cursor& cursor) {
    const uint64_t length = cursor.Unsigned();
    Cursor expression = cursor;
    cursor.Skip(length);
    expression.Limit(length);
    const bool from_fp = expression.Read<uint8_t>() == DW_OP_breg0 + kDwarfFp;
    row_.rule.cfa_offset = static_cast<int32_t>(expression.Signed());
    const bool matches = from_fp && expression.Read<uint8_t>() == DW_OP_deref && expression.AtEnd();
    row_.rule.kind = matches ? Kind::kRealigned : Kind::kUnknown;
  }

  void Save(uint64_t reg, int64_t offset) {
    if (reg == kDwarfFp) row_.rule.fp_offset = static_cast<int32_t>(offset);
    if (reg == common_.return_register) row_.rule.return_offset = static_cast<int16_t>(offset);
  }

  void Restore(uint64_t reg) {
    Save(reg, reg == kDwarfFp ? initial_.rule.fp_offset : initial_.rule.return_offset);
  }

  const CommonEntry& common_;
  uint64_t location_;
  uint64_t address_;
  Row row_;
  Row initial_;
  std::array<Row, 4> remembered_;
  size_t remembered_count_ = 0;
  bool understood_ = true;
};

}  // namespace

CodeDescription DescribeCode(const ElfSection& index, const ElfSection& entries, uint64_t link_address) {
  const std::optional<uint64_t> entry_address = FindEntry(index, link_address);
  if (!entry_address) return {};
  Cursor entry(entries, *entry_address);
  entry.Limit(entry.Read<uint32_t>());
  const uint64_t pointer_address = entry.address();
  Cursor initial(entries, pointer_address - entry.Read<uint32_t>());
  const CommonEntry common = ReadCommonEntry(initial);

  const uint64_t function = entry.Pointer(common.address_encoding);
  const uint64_t size = entry.Pointer(common.address_encoding & 0x0f);
  if (common.has_augmentation_data) entry.Skip(entry.Unsigned());
  if (entry.failed() || initial.failed() || link_address - function >= size) return {};
  if (common.is_signal_frame) return {function, {.kind = Kind::kSignal}};
  return {function, Interpreter(common, function, link_address).Run(initial, entry)};
}

}  // namespace flip::runtime
