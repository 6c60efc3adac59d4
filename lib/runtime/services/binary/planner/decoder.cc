#include "runtime/services/binary/planner/decoder.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <initializer_list>

namespace flip::binary {
namespace {

constexpr ZydisAccessedFlagsMask kIncrementFlags =
    ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_PF;
constexpr ZydisAccessedFlagsMask kStatusFlags = kIncrementFlags | ZYDIS_CPUFLAG_CF;
constexpr uint8_t kRspNumber = 4;  // In a SIB byte's index, it means none.
constexpr uint8_t kRegisterMode = 3;

bool IsOneOf(const ZydisDecodedInstruction& decoded, std::initializer_list<ZydisMnemonic> mnemonics) {
  return std::ranges::find(mnemonics, decoded.mnemonic) != mnemonics.end();
}

Flow FlowOf(const ZydisDecodedInstruction& decoded) {
  const bool is_direct = decoded.raw.imm[0].is_relative != 0;
  if (decoded.mnemonic == ZYDIS_MNEMONIC_CALL) return is_direct ? Flow::kCall : Flow::kIndirectCall;
  if (decoded.mnemonic == ZYDIS_MNEMONIC_JMP) return is_direct ? Flow::kJump : Flow::kIndirectJump;
  if (decoded.meta.category == ZYDIS_CATEGORY_RET) return Flow::kReturn;
  if (IsOneOf(decoded, {ZYDIS_MNEMONIC_INT3, ZYDIS_MNEMONIC_HLT, ZYDIS_MNEMONIC_UD0, ZYDIS_MNEMONIC_UD1,
                        ZYDIS_MNEMONIC_UD2})) {
    return Flow::kTrap;
  }
  return is_direct ? Flow::kBranch : Flow::kOnward;
}

bool IsPinned(const ZydisDecodedInstruction& decoded, const Shape& shape) {
  constexpr uint8_t kPlainReturn = 0xc3;
  // loop, jrcxz and xbegin have no form that a stub could use.
  const uint8_t branch_row = decoded.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : 0x80;
  if (shape.flow == Flow::kBranch) return (decoded.opcode & 0xf0) != branch_row;
  if (shape.flow == Flow::kReturn) return decoded.opcode != kPlainReturn;
  // The kernel, or a signal handler, learns where the others are.
  return shape.flow == Flow::kTrap || decoded.meta.category == ZYDIS_CATEGORY_SYSCALL ||
         decoded.meta.category == ZYDIS_CATEGORY_INTERRUPT ||
         decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
         (shape.is_rip_relative && decoded.address_width != 64);
}

void DescribeFlags(const ZydisDecodedInstruction& decoded, Shape& shape) {
  if (decoded.cpu_flags == nullptr) return;
  const ZydisAccessedFlags& flags = *decoded.cpu_flags;
  const ZydisAccessedFlagsMask changed = flags.modified | flags.set_0 | flags.set_1 | flags.undefined;
  shape.reads_flags = (flags.tested & kStatusFlags) != 0;
  shape.changes_flags = (changed & kStatusFlags) != 0;
  // With a count of 0, a shift or a repeated comparison leaves the flags alone.
  shape.replaces_flags =
      (changed & kIncrementFlags) == kIncrementFlags &&
      (decoded.meta.category == ZYDIS_CATEGORY_BINARY || decoded.meta.category == ZYDIS_CATEGORY_LOGICAL ||
       IsOneOf(decoded, {ZYDIS_MNEMONIC_COMISD, ZYDIS_MNEMONIC_COMISS, ZYDIS_MNEMONIC_UCOMISD,
                         ZYDIS_MNEMONIC_UCOMISS}));
}

void DescribeStackUse(const ZydisDecoder& decoder, const ZydisDecoderContext& context,
                      const ZydisDecodedInstruction& decoded, Shape& shape) {
  shape.grows_stack = decoded.mnemonic == ZYDIS_MNEMONIC_PUSH;
  shape.shrinks_stack = IsOneOf(decoded, {ZYDIS_MNEMONIC_POP, ZYDIS_MNEMONIC_LEAVE});
  if (shape.modrm_at == 0 || decoded.raw.modrm.rm != kRspNumber) return;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands.data(), decoded.operand_count_visible);
  for (const ZydisDecodedOperand& operand : std::span(operands).first(decoded.operand_count_visible)) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RSP) {
      shape.reads_stack = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
      shape.writes_stack = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    } else if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value == ZYDIS_REGISTER_RSP) {
      shape.grows_stack = shape.grows_stack || decoded.mnemonic == ZYDIS_MNEMONIC_SUB;
      shape.shrinks_stack = shape.shrinks_stack || decoded.mnemonic == ZYDIS_MNEMONIC_ADD;
      shape.reads_stack = shape.flow == Flow::kIndirectCall;
    }
  }
}

Shape ShapeOf(const ZydisDecodedInstruction& decoded) {
  constexpr uint8_t kRipNumber = 5;
  const auto& raw = decoded.raw;
  const bool has_modrm = (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0;
  Shape shape;
  shape.length = decoded.length;
  shape.flow = FlowOf(decoded);
  shape.modrm_at = has_modrm ? raw.modrm.offset : 0;
  shape.displacement_at = raw.disp.offset;
  shape.displacement_bytes = raw.disp.size / 8;
  shape.immediate_at = raw.imm[0].offset;
  shape.immediate_bytes = raw.imm[0].size / 8;
  shape.is_rip_relative = has_modrm && raw.modrm.mod == 0 && raw.modrm.rm == kRipNumber && raw.disp.size != 0;
  shape.is_pinned = IsPinned(decoded, shape);
  shape.is_padding = IsOneOf(decoded, {ZYDIS_MNEMONIC_NOP, ZYDIS_MNEMONIC_INT3});
  shape.is_landing_mark = decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
  shape.is_lea = decoded.mnemonic == ZYDIS_MNEMONIC_LEA;
  shape.adds_registers = decoded.mnemonic == ZYDIS_MNEMONIC_ADD && has_modrm &&
                         raw.modrm.mod == kRegisterMode && raw.imm[0].size == 0;
  shape.is_indexed =
      (decoded.attributes & ZYDIS_ATTRIB_HAS_SIB) != 0 && (raw.sib.index != kRspNumber || raw.rex.X != 0);
  DescribeFlags(decoded, shape);
  return shape;
}

}  // namespace

Shape Decoder::Learn(std::span<const std::byte> code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecoderContext context;
  ZydisDecodedInstruction decoded;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, code.data(), code.size(), &decoded)))
    return {};
  Shape shape = ShapeOf(decoded);
  DescribeStackUse(decoder, context, decoded, shape);

  size_t key_bytes = shape.length;
  if (shape.immediate_bytes != 0) key_bytes = shape.immediate_at;
  if (shape.displacement_bytes != 0) key_bytes = shape.displacement_at;
  // 3DNow! has its opcode last.
  if (decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW) Remember(code.first(key_bytes), shape);
  return shape;
}

void Decoder::Remember(std::span<const std::byte> key, const Shape& shape) {
  if (nodes_.size() + key.size() >= kFirstShape || shapes_.size() == kFirstShape) return;
  nodes_.reserve(kFirstShape);  // Pages that stay untouched cost nothing, unlike copies.
  const auto [known, is_new] = links_.try_emplace(shape, kFirstShape + shapes_.size());
  if (is_new) shapes_.push_back(shape);
  Link node = 0;
  for (const std::byte byte : key.first(key.size() - 1)) {
    Link& next = nodes_[node][static_cast<uint8_t>(byte)];
    if (next == 0) {
      next = nodes_.size();
      nodes_.emplace_back();
    }
    node = next;
  }
  nodes_[node][static_cast<uint8_t>(key.back())] = known->second;
}

}  // namespace flip::binary
