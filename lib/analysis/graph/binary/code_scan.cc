#include "analysis/graph/binary/code_scan.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <string_view>
#include <unordered_map>

#include "base/text.h"

namespace flip::analysis {
namespace {

using Kind = Target::Kind;

enum RegisterNumber : uint8_t {
  kRax,
  kRcx,
  kRdx,
  kRsp = 4,
  kRsi = 6,
  kRdi,
  kR8,
  kR9,
  kR10,
  kR11,
  kRegisters = 16
};
constexpr std::array kArguments = {kRdi, kRsi, kRdx, kRcx, kR8, kR9};
constexpr std::array kClobbered = {kRax, kRcx, kRdx, kRsi, kRdi, kR8, kR9, kR10, kR11};

struct Instruction {
  bool Decode(const CodeRange& range, uint64_t offset) {
    static const ZydisDecoder decoder = [] {
      ZydisDecoder made;
      ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
      return made;
    }();
    address = range.address + offset;
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, range.bytes.data() + offset,
                                               range.bytes.size() - offset, &decoded, operands.data()));
  }

  [[nodiscard]] uint64_t end() const { return address + decoded.length; }

  uint64_t address = 0;
  ZydisDecodedInstruction decoded{};
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
};

bool NamesFloatArithmetic(std::string_view name) {
  if (StartsWithAny(name, {"fadd", "fsub", "fmul", "fdiv", "fsqrt", "fiadd", "fisub", "fimul", "fidiv"}))
    return true;  // The x87's.
  if (name.starts_with('v')) name.remove_prefix(1);
  return StartsWithAny(name, {"add", "sub", "mul", "div", "sqrt", "rsqrt", "rcp", "min", "max", "hadd",
                              "hsub", "dp", "fm", "fnm"}) &&
         EndsWithAny(name, {"ss", "sd", "sh", "ps", "pd", "ph"});
}

bool IsFloatArithmetic(ZydisMnemonic mnemonic) {
  static const auto table = [] {
    std::bitset<ZYDIS_MNEMONIC_MAX_VALUE + 1> made;
    for (size_t index = 0; index < made.size(); ++index) {
      made[index] = NamesFloatArithmetic(ZydisMnemonicGetString(static_cast<ZydisMnemonic>(index)));
    }
    return made;
  }();
  return table[mnemonic];
}

std::optional<size_t> NumberOf(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return std::nullopt;
  return whole - ZYDIS_REGISTER_RAX;
}

struct Value {
  Target target;
  uint32_t identity = 0;  // Copies share it.
  uint32_t base = 0;      // The identity of the pointer that it was loaded through.
  uint32_t object = 0;    // For a virtual slot, the identity of the pointer to the object.
};

using Registers = std::array<Value, kRegisters>;

// One pass in address order. What the registers hold is carried along forward jumps; a loop is taken to leave
// them as they were.
class Scanner {
 public:
  Scanner(std::span<const CodeRange> ranges, bool fixed_addresses)
      : ranges_(ranges), fixed_addresses_(fixed_addresses) {}

  ScannedCode Scan() && {
    for (const CodeRange& range : ranges_) ScanRange(range);
    return std::move(code_);
  }

 private:
  void ScanRange(const CodeRange& range) {
    constexpr std::string_view kSled = "\xeb\x09\x66\x0f\x1f\x84";  // A jump over a no-op.
    reachable_ = false;
    bool after_transfer = false;
    for (uint64_t offset = 0; offset < range.bytes.size();) {
      if (!now_.Decode(range, offset)) {
        ++offset;
        continue;
      }
      const bool is_sled = AsText(range.bytes.subspan(offset)).starts_with(kSled);
      offset += now_.decoded.length;
      JoinJumps();
      if (is_sled || now_.decoded.mnemonic == ZYDIS_MNEMONIC_NOP) continue;
      if (after_transfer) code_.transfers.back().next = now_.address;
      if (!reachable_) Forget();
      Count();
      after_transfer = TakeTransfer();
      if (!after_transfer) Execute();
    }
  }

  void Forget() {
    for (Value& value : registers_) value = Fresh();
    reachable_ = true;
  }

  Value Fresh(Target target = {}) { return {.target = target, .identity = ++last_identity_}; }

  // Identities are those of the first path, since paths that end in one virtual call agree on its shape.
  static void Join(Registers& into, const Registers& other) {
    for (size_t number = 0; number < kRegisters; ++number) {
      Target& target = into[number].target;
      const Target& second = other[number].target;
      if (target == second) continue;
      if (target.has_offset() && second.has_offset()) {
        if (target.kind != second.kind) target.kind = Kind::kField;
        if (target.number != second.number) target.alternative = second.number;
      } else {
        target = {};
      }
    }
  }

  void JoinJumps() {
    const auto found = at_labels_.find(now_.address);
    if (found == at_labels_.end()) return;
    if (reachable_) {
      Join(registers_, found->second);
    } else {
      registers_ = found->second;
    }
    reachable_ = true;
    at_labels_.erase(found);
  }

  void Count() {
    const ZydisInstructionCategory category = now_.decoded.meta.category;
    ++code_.instructions;
    if (IsFloatArithmetic(now_.decoded.mnemonic)) ++code_.float_operations;
    if (category == ZYDIS_CATEGORY_BINARY || category == ZYDIS_CATEGORY_LOGICAL ||
        category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE) {
      ++code_.integer_operations;
    }
    for (const ZydisDecodedOperand& operand :
         std::span(now_.operands).first(now_.decoded.operand_count_visible)) {
      if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) continue;
      ++code_.memory_operations;
    }
  }

  Value Load(const ZydisDecodedOperand& operand) {
    const auto& memory = operand.mem;
    const auto offset = static_cast<uint64_t>(memory.disp.value);
    const bool is_lea = memory.type == ZYDIS_MEMOP_TYPE_AGEN;
    const std::optional<size_t> number = NumberOf(memory.base);
    const Value base = number && *number != kRsp ? registers_[*number] : Value{};
    const bool base_is_first_word = base.target.has_offset() && base.target.number == 0;
    const auto through_base = [&](const Target& target) {
      return Value{
          .target = target, .identity = ++last_identity_, .base = base.identity, .object = base.base};
    };
    if (memory.index != ZYDIS_REGISTER_NONE) {
      if (is_lea) return Fresh();
      if (memory.scale == 4 || operand.size == 32) return Fresh({Kind::kSwitchOffset, 0});
      // The index is a condition that chooses between neighbouring slots.
      if (base_is_first_word) return through_base({Kind::kVirtualSlot, offset, offset + memory.scale});
      return Fresh({Kind::kTableEntry, 0});
    }
    if (memory.base == ZYDIS_REGISTER_RIP || (memory.base == ZYDIS_REGISTER_NONE && fixed_addresses_)) {
      const uint64_t address = offset + (memory.base == ZYDIS_REGISTER_RIP ? now_.end() : 0);
      return Fresh({is_lea ? Kind::kAddress : Kind::kPointerAt, address});
    }
    if (is_lea || base.identity == 0) return Fresh();
    return through_base({base_is_first_word ? Kind::kVirtualSlot : Kind::kField, offset});
  }

  Value Read(const ZydisDecodedOperand& operand) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return Load(operand);
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      if (operand.imm.is_relative != 0) return Fresh({Kind::kAddress, now_.end() + operand.imm.value.u});
      return fixed_addresses_ ? Fresh({Kind::kAddress, operand.imm.value.u}) : Fresh();
    }
    const auto number =
        operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? NumberOf(operand.reg.value) : std::nullopt;
    return number ? registers_[*number] : Fresh();
  }

  // A virtual call passes the object first, or second after the place for its result, and never the vtable.
  [[nodiscard]] Target Classify(const Value& value) const {
    const uint32_t first = registers_[kRdi].identity;
    if (!value.target.has_offset()) return value.target;
    if (value.base == first) return {};
    const bool passes_object = value.object == first || value.object == registers_[kRsi].identity;
    return {passes_object ? value.target.kind : Kind::kField, value.target.number, value.target.alternative};
  }

  [[nodiscard]] std::optional<Transfer::Kind> TransferKind() const {
    const ZydisMnemonic mnemonic = now_.decoded.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_CALL) return Transfer::Kind::kCall;
    if (mnemonic == ZYDIS_MNEMONIC_JMP) return Transfer::Kind::kJump;
    if (mnemonic == ZYDIS_MNEMONIC_RET) return Transfer::Kind::kReturn;
    if (mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_HLT) {
      return Transfer::Kind::kTrap;
    }
    const bool branches =
        now_.decoded.meta.category == ZYDIS_CATEGORY_COND_BR && now_.decoded.operand_count_visible > 0;
    return branches ? std::optional(Transfer::Kind::kBranch) : std::nullopt;
  }

  bool TakeTransfer() {
    const std::optional<Transfer::Kind> kind = TransferKind();
    if (!kind) return false;
    const bool leads_on = kind != Transfer::Kind::kReturn && kind != Transfer::Kind::kTrap;
    const Target target = leads_on ? Classify(Read(now_.operands[0])) : Target{};
    code_.transfers.push_back({.kind = *kind, .address = now_.address, .next = 0, .target = target});
    const bool is_label =
        target.kind == Kind::kAddress &&
        std::ranges::any_of(ranges_, [&](const CodeRange& range) { return range.Contains(target.number); });
    if (is_label && kind != Transfer::Kind::kCall) {
      const auto [label, added] = at_labels_.try_emplace(target.number, registers_);
      if (!added) Join(label->second, registers_);
    } else if (leads_on) {
      NoteArguments(target);
    }
    if (kind == Transfer::Kind::kCall) {
      for (const RegisterNumber number : kClobbered) registers_[number] = Fresh();
    }
    reachable_ = kind == Transfer::Kind::kCall || kind == Transfer::Kind::kBranch;
    return true;
  }

  static bool MayBeFunction(const Target& target) {
    return target.kind == Kind::kAddress || target.kind == Kind::kPointerAt;
  }

  void NoteArguments(const Target& callee) {
    for (const RegisterNumber number : kArguments) {
      const Target& argument = registers_[number].target;
      if (MayBeFunction(argument) && argument != callee) code_.passed.push_back({callee, argument});
    }
  }

  void Execute() {
    const ZydisMnemonic mnemonic = now_.decoded.mnemonic;
    const size_t visible = now_.decoded.operand_count_visible;
    Value result;
    if (visible > 0 && mnemonic != ZYDIS_MNEMONIC_CMP) {
      const ZydisDecodedOperand& source = now_.operands[visible - 1];
      result = Read(source);
      if (source.type != ZYDIS_OPERAND_TYPE_REGISTER && MayBeFunction(result.target)) {
        code_.addresses.push_back(result.target);
      }
    }
    const bool copies =
        mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA || mnemonic == ZYDIS_MNEMONIC_MOVSXD;
    const bool adds = mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_CDQE;
    for (const ZydisDecodedOperand& operand : std::span(now_.operands).first(now_.decoded.operand_count)) {
      if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER ||
          (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) {
        continue;
      }
      const std::optional<size_t> number = NumberOf(operand.reg.value);
      if (!number) continue;
      Value& value = registers_[*number];
      if (copies || (adds && result.target.kind == Kind::kSwitchOffset)) {
        value = result;
      } else if (!adds || value.target.kind != Kind::kSwitchOffset) {
        value = Fresh();
      }
    }
  }

  std::span<const CodeRange> ranges_;
  bool fixed_addresses_;
  Instruction now_;
  Registers registers_;
  bool reachable_ = false;  // Whether `registers_` holds anything.
  uint32_t last_identity_ = 0;
  std::unordered_map<uint64_t, Registers> at_labels_;
  ScannedCode code_;
};

}  // namespace

ScannedCode ScanCode(std::span<const CodeRange> ranges, bool fixed_addresses) {
  return Scanner(ranges, fixed_addresses).Scan();
}

std::optional<uint64_t> GotEntryOf(const CodeRange& plt_entry) {
  constexpr size_t kEntrySize = 16;
  Instruction instruction;
  for (uint64_t offset = 0;
       offset < std::min(kEntrySize, plt_entry.bytes.size()) && instruction.Decode(plt_entry, offset);
       offset += instruction.decoded.length) {
    if (instruction.decoded.mnemonic != ZYDIS_MNEMONIC_JMP) continue;
    const ZydisDecodedOperand& operand = instruction.operands[0];
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.base != ZYDIS_REGISTER_RIP) break;
    return instruction.end() + operand.mem.disp.value;
  }
  return std::nullopt;
}

}  // namespace flip::analysis
