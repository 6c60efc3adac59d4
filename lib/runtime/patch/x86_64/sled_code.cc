#include "runtime/patch/x86_64/sled_code.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <utility>

#include "runtime/modules/branches.h"
#include "runtime/patch/unwind_table_writer.h"
#include "runtime/record/threads/thread_state.h"

extern "C" const char flip_template_begin[], flip_template_end[], flip_template_enter[], flip_template_exit[],
    flip_template_tail_exit[], flip_template_general_enter[], flip_template_general_exit[],
    flip_template_general_tail_exit[];

namespace flip::runtime {
namespace {

constexpr uint8_t kCall = 0xe8;
constexpr uint8_t kJump = 0xe9;
constexpr uint8_t kShortJump = 0xeb;
constexpr uint8_t kReturn = 0xc3;
constexpr uint8_t kRestOfSled = kSledBytes - 2;
constexpr size_t kJumpBytes = 5;

// A store is atomic, also for instruction fetch, within such a block.
constexpr size_t kBlockBytes = 16;
constexpr size_t kEntryStubBytes = 32;
constexpr size_t kTailStubBytes = 32;
constexpr size_t kMaxPushBytes = 8;

// The stack pointer is `bytes` lower than at the sled from one offset in a stub up to another.
struct Dip {
  uint8_t from;
  uint8_t to;
  uint8_t bytes;
};
constexpr Dip kEntryStubDip{10, 21, 8};
constexpr Dip kRedZoneDip{5, 18, kRedZoneBytes};
constexpr Dip kTargetDip{13, 18, sizeof(uintptr_t)};

size_t TemplateBytes() { return (flip_template_end - flip_template_begin + 63) / 64 * 64; }

size_t RoomInBlock(uintptr_t address) { return kBlockBytes - address % kBlockBytes; }

// A whole jump cannot be swapped into such an entry sled. So it keeps its jump, whose first distance byte
// chooses between the timing stub and a counting stub right behind that.
bool IsNarrow(const SledSite& site) {
  return site.kind == SledKind::kEntry && RoomInBlock(site.address) < kJumpBytes;
}

const uint8_t* CodeAt(uintptr_t address) { return reinterpret_cast<const uint8_t*>(address); }

// Emits into `out` the code that will run at `address`.
class Assembler {
 public:
  Assembler(uint8_t* out, uintptr_t address) : out_(out), address_(address) {}
  explicit Assembler(uintptr_t address) : Assembler(reinterpret_cast<uint8_t*>(address), address) {}

  Assembler& Bytes(std::initializer_list<uint8_t> bytes) {
    for (const uint8_t byte : bytes) out_[size_++] = byte;
    return *this;
  }

  Assembler& Word(uint32_t word) {
    std::memcpy(out_ + size_, &word, sizeof word);
    size_ += sizeof word;
    return *this;
  }

  Assembler& Branch(uint8_t opcode, uintptr_t target) {
    const uintptr_t next = address_ + size_ + kJumpBytes;
    return Bytes({opcode}).Word(static_cast<uint32_t>(target - next));
  }

  // leaq -128(%rsp), %rsp
  Assembler& StepOverRedZone() { return Bytes({0x48, 0x8d, 0x64, 0x24, 0x80}); }

  // pushq target(%rip), in kMaxPushBytes
  Assembler& PushFrom(uintptr_t slot) {
    const uintptr_t next = address_ + size_ + kMaxPushBytes;
    return Bytes({0x66, 0x90, 0xff, 0x35}).Word(static_cast<uint32_t>(slot - next));
  }

  // Pushes what the `jmp *OPERAND` at `jump` reads, in kMaxPushBytes, from below the red zone. Emits nothing
  // and returns false for any other instruction.
  bool PushOperandOf(const uint8_t* jump) {
    constexpr uint8_t kFromJumpToPush = 0x10;
    constexpr uint8_t kWideDistance = 0x80;
    const uint8_t prefix = (*jump & 0xf0) == 0x40 ? *jump++ : 0x40;
    if (jump[0] != 0xff || (jump[1] & 0x38) != 0x20 || jump[1] == 0x25) return false;
    const uint8_t operand = jump[1] | kFromJumpToPush;
    const unsigned mode = operand >> 6;
    if (mode == 3) {
      Bytes({0x0f, 0x1f, 0x44, 0x00, 0x00, prefix, 0xff, operand});
      return true;
    }

    const bool has_index = (operand & 7) == 4;
    const unsigned base = (has_index ? jump[2] : operand) & 7;
    const bool has_base = mode != 0 || base != 5;
    const uint8_t* rest = jump + (has_index ? 3 : 2);
    int32_t distance = mode == 1 ? static_cast<int8_t>(*rest) : 0;
    if (mode == 2 || !has_base) std::memcpy(&distance, rest, sizeof distance);
    if (base == 4 && (prefix & 1) == 0) distance += kRedZoneBytes;
    if (!has_index) Bytes({0x90});
    Bytes({prefix, 0xff, static_cast<uint8_t>(has_base ? (operand & 0x3f) | kWideDistance : operand)});
    if (has_index) Bytes({jump[2]});
    Word(distance);
    return true;
  }

  // incq %gs:call_count
  Assembler& Count(FunctionId function) {
    return Bytes({0x65, 0x48, 0xff, 0x04, 0x25})
        .Word(ThreadState::kCallsOffset + function * sizeof(uint64_t));
  }

 private:
  uint8_t* out_;
  uintptr_t address_;
  size_t size_ = 0;
};

std::span<const std::byte> JumpAt(uintptr_t address) {
  return std::as_bytes(std::span(CodeAt(address), kMaxJumpBytes));
}

// The target is 0 if the jump is of no usual form.
void WriteTailStub(uintptr_t stub, uintptr_t jump_address, uintptr_t tail_exit) {
  const Jump jump = DecodeJump(JumpAt(jump_address), jump_address);
  const uintptr_t constant = stub + kTailStubBytes - sizeof(uintptr_t);
  *reinterpret_cast<uintptr_t*>(constant) = jump.kind == Jump::Kind::kDirect ? jump.address : 0;
  const auto distance = static_cast<intptr_t>(jump.address - stub);
  Assembler code(stub);
  // GCC's jump may read its target from the red zone. The callee's return undoes both steps.
  code.StepOverRedZone();
  if (jump.kind == Jump::Kind::kThroughSlot && std::abs(distance) < INT32_MAX - intptr_t{kTailStubBytes}) {
    code.PushFrom(jump.address);
  } else if (!code.PushOperandOf(CodeAt(jump_address + HintBytes(JumpAt(jump_address))))) {
    code.PushFrom(constant);
  }
  code.Branch(kCall, tail_exit).Branch(kJump, jump_address);
}

}  // namespace

bool IsPatchable(const SledSite& site) {
  return RoomInBlock(site.address) >= 2 &&
         IsIdleSled(std::as_bytes(std::span(CodeAt(site.address), kSledBytes)), site.kind);
}

bool PrecedesConditionalJump(const SledSite& site) {
  return site.kind == SledKind::kTailExit &&
         DecodeJump(JumpAt(site.address + kSledBytes), 0).kind == Jump::Kind::kConditional;
}

SledCode EncodeSled(const SledSite& site, Tier tier, uintptr_t stub) {
  SledCode code{.head = 2};
  const auto from_start = [&] { return Assembler(code.bytes.data(), site.address); };
  if (site.kind == SledKind::kEntry && !IsNarrow(site)) {
    code.head = kJumpBytes;
    from_start().Bytes({0x66, 0x66}).Count(site.function);
    if (tier == Tier::kTimed) from_start().Branch(kJump, stub);
    if (tier == Tier::kOff)
      from_start().Bytes({0x66, 0x66, 0x66, 0x0f, 0x1f});  // A no-op with the same operand.
    return code;
  }

  if (site.kind == SledKind::kTailExit && RoomInBlock(site.address) >= kJumpBytes) {
    code.head = kJumpBytes;
    // One no-op is cheaper than a jump over the sled.
    from_start().Bytes({0x66, 0x66, 0x66, 0x0f, 0x1f, 0x84, 0x00}).Word(0);
    if (tier == Tier::kTimed) from_start().Branch(kJump, stub);
    return code;
  }

  const bool counts_in_stub = IsNarrow(site) && tier == Tier::kCounted;
  from_start().Branch(kJump, counts_in_stub ? stub + kEntryStubBytes : stub);
  if (tier == Tier::kTimed || counts_in_stub) return code;
  if (site.kind == SledKind::kExit) {
    from_start().Bytes({kReturn});
  } else {
    from_start().Bytes({kShortJump, kRestOfSled});
  }
  return code;
}

void WriteSled(uintptr_t address, const SledCode& code) {
  // The first two bytes skip the rest until they change too. GCC's no-op has to become such a jump first.
  if (*CodeAt(address) == kIdleGccSled[0]) SwapHead(address, {.bytes = {kShortJump, kRestOfSled}, .head = 2});
  std::memcpy(reinterpret_cast<void*>(address + 2), &code.bytes[2], kRestOfSled);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  __builtin_memcpy(reinterpret_cast<void*>(address), code.bytes.data(), 2);  // One store.
}

void SwapHead(uintptr_t address, const SledCode& code) {
  __extension__ using Block = unsigned __int128;
  auto* block = reinterpret_cast<Block*>(address - address % kBlockBytes);
  Block before;
  Block after;
  do {
    after = before = *block;
    std::copy_n(code.bytes.begin(), code.head, reinterpret_cast<uint8_t*>(&after) + address % kBlockBytes);
  } while (after != before && !__sync_bool_compare_and_swap(block, before, after));
}

size_t StubWriter::FixedBytes() { return TemplateBytes() + kUnwindTableBytes; }

size_t StubWriter::MaxBytes(const SledSite& site) {
  if (site.kind == SledKind::kEntry) return (IsNarrow(site) ? 3 : 1) * kEntryStubBytes;
  return site.kind == SledKind::kTailExit ? kTailStubBytes : 0;
}

StubWriter::StubWriter(AddressRange area, bool use_fast_path)
    : area_(area),
      enter_(area.begin +
             ((use_fast_path ? flip_template_enter : flip_template_general_enter) - flip_template_begin)),
      exit_(area.begin +
            ((use_fast_path ? flip_template_exit : flip_template_general_exit) - flip_template_begin)),
      tail_exit_(area.begin + ((use_fast_path ? flip_template_tail_exit : flip_template_general_tail_exit) -
                               flip_template_begin)),
      next_(area.begin + TemplateBytes()),
      last_tail_(area.end - kUnwindTableBytes) {
  std::memcpy(reinterpret_cast<void*>(area.begin), flip_template_begin,
              flip_template_end - flip_template_begin);
}

void StubWriter::WriteUnwindTable() const {
  const uintptr_t entries = area_.begin + TemplateBytes();
  const uintptr_t table = area_.end - kUnwindTableBytes;
  UnwindTableWriter out(table);
  out.AddStandIn(
      {area_.begin, entries}, [&] { out.PushRegister(kDwarfSp); },
      [&] {
        out.PushRegister(kDwarfPc);
        out.Add(reinterpret_cast<uintptr_t>(flip_template_begin) - area_.begin);
      });
  // A stub's frame takes the place of its function's, which holds only the return address at a sled.
  const auto add_stubs = [&](AddressRange stubs, uint8_t period, std::initializer_list<Dip> dips) {
    out.AddLeaf(stubs, [&] {
      out.Bytes({DW_OP_lit0});
      for (const Dip dip : dips) {
        out.PushRegister(kDwarfPc);
        out.Bytes({DW_OP_const1u, static_cast<uint8_t>(period - 1), DW_OP_and, DW_OP_dup, DW_OP_const1u,
                   dip.from, DW_OP_ge, DW_OP_swap, DW_OP_const1u, dip.to, DW_OP_lt, DW_OP_and, DW_OP_const1u,
                   dip.bytes, DW_OP_mul, DW_OP_plus});
      }
    });
  };
  add_stubs({entries, next_}, kEntryStubBytes, {kEntryStubDip});
  add_stubs({last_tail_, table}, kTailStubBytes, {kRedZoneDip, kTargetDip});
}

uintptr_t StubWriter::Add(const SledSite& site) {
  if (site.kind == SledKind::kExit) return exit_;
  const uintptr_t body = site.address + kSledBytes;
  if (site.kind == SledKind::kTailExit) {
    WriteTailStub(last_tail_ -= kTailStubBytes, body, tail_exit_);
    return last_tail_;
  }

  const auto distance_byte = [&] { return (next_ - (site.address + kJumpBytes)) % 256; };
  if (IsNarrow(site) && distance_byte() + kEntryStubBytes >= 256) next_ += kEntryStubBytes;
  const uintptr_t stub = std::exchange(next_, next_ + kEntryStubBytes);
  constexpr uint8_t kPushRcx = 0x51;
  constexpr uint8_t kPopRcx = 0x59;
  constexpr uint8_t kMoveToEcx = 0xb9;
  Assembler(stub)
      .Count(site.function)
      .Bytes({kPushRcx, kMoveToEcx})
      .Word(site.function)
      .Branch(kCall, enter_)
      .Bytes({kPopRcx})
      .Branch(kJump, body);
  if (IsNarrow(site))
    Assembler(std::exchange(next_, next_ + kEntryStubBytes)).Count(site.function).Branch(kJump, body);
  return stub;
}

}  // namespace flip::runtime
