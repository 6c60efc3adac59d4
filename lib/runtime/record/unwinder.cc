#include "runtime/record/unwinder.h"

#include <sys/uio.h>

#include <algorithm>
#include <cstddef>

#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

using Kind = FrameRule::Kind;

// Unwind tables can be wrong, so an address is read directly only if it is known to be mapped.
class StackReader {
 public:
  StackReader(AddressRange own_stack, uintptr_t sp) {
    constexpr uintptr_t kRedZone = 128;
    if (own_stack.Contains(sp)) mapped_ = {sp - kRedZone, own_stack.end - sizeof(uintptr_t)};
  }

  // 0 if it cannot be read.
  uintptr_t Word(uintptr_t address) {
    if (address % sizeof(uintptr_t) != 0) return 0;
    if (mapped_.Contains(address)) return *reinterpret_cast<const uintptr_t*>(address);
    const uintptr_t start = address - address % sizeof window_;
    if (start != window_start_) {
      const iovec local{window_.data(), sizeof window_};
      const iovec remote{reinterpret_cast<void*>(start), sizeof window_};
      if (Syscall(SYS_process_vm_readv, ThreadId(), &local, 1, &remote, 1, 0) < 0) return 0;
      window_start_ = start;
    }
    return window_[(address - start) / sizeof(uintptr_t)];
  }

 private:
  AddressRange mapped_;
  uintptr_t window_start_ = 1;
  std::array<uintptr_t, 32> window_;
};

Registers InterruptedRegisters([[maybe_unused]] StackReader& reader, [[maybe_unused]] uintptr_t context) {
#if defined(__x86_64__)
  const auto saved = [&](int reg) {
    return reader.Word(context + offsetof(ucontext_t, uc_mcontext.gregs) + reg * sizeof(greg_t));
  };
  return {.pc = saved(REG_RIP), .sp = saved(REG_RSP), .fp = saved(REG_RBP)};
#else
  return {};
#endif
}

bool IsLoaderEntry(uintptr_t pc) {
  const Module* module = ModuleAt(pc);
  return module != nullptr && module->is_loader;
}

}  // namespace

Unwinder::Site Unwinder::Describe(uintptr_t address) {
  FunctionKey function = FunctionKey::kUnknownCode;
  FunctionId id = kNoFunction;
  FrameRule rule;
  if (const Module* module = ModuleAt(address)) {
    const uint64_t link_address = address - module->bias;
    if (std::ranges::any_of(module->jump_slots,
                            [&](AddressRange slots) { return slots.Contains(link_address); })) {
      function = FunctionKey::kRoot;
      rule = {.cfa_offset = kPushedByCall, .return_offset = -kPushedByCall, .kind = Kind::kFromSp};
    } else if (const CodeDescription code =
                   DescribeCode(module->unwind_index, module->unwind_entries, link_address);
               code.function != 0) {
      const bool hidden = module->is_flip || code.rule.kind == Kind::kSignal;
      function = hidden ? FunctionKey::kRoot : format::MakeFunctionKey(module->index, code.function);
      id = FunctionAt(*module, code.function);
      rule = code.rule;
    }
  }
  return {address, function, id, rule.cfa_offset, rule.fp_offset, rule.return_offset, rule.kind};
}

const Unwinder::Site& Unwinder::Lookup(uintptr_t address) {
  Site& site = cache_[(address * 0x9e3779b97f4a7c15 >> 32) % cache_.size()];
  if (site.address != address) site = Describe(address);
  return site;
}

Stack Unwinder::Walk(const Request& request) {
  if (const uint64_t generation = ModuleGeneration(); generation != generation_) {
    if (generation_ != 0) {
      for (Site& site : cache_) site.address = 0;
    }
    generation_ = generation;
  }

  Registers at = request.registers;
  StackReader reader(request.own_stack, at.sp);
  bool after_call = request.pc_is_return_address;
  size_t count = 0;
  for (size_t steps = 0; steps < frames_.size() && at.pc > 1; ++steps) {
    // A return address can be the first byte of the next function.
    const Site& site = Lookup(after_call ? at.pc - 1 : at.pc);
    // The loader's entry point, from which libraries' constructors run, has no unwind entry.
    if (site.function == FunctionKey::kUnknownCode && count > 0) {
      return {std::span(frames_).first(count), IsLoaderEntry(at.pc)};
    }
    if (site.function != FunctionKey::kRoot) {
      frames_[count++] = {site.function, site.id};
      if (site.function == request.stop_at) break;
    }
    if (site.kind == Kind::kOutermost) return {std::span(frames_).first(count), true};
    if (site.kind == Kind::kUnknown) break;
    if (site.kind == Kind::kSignal) {
      at = InterruptedRegisters(reader, at.sp);
      after_call = false;
      continue;
    }

    uintptr_t cfa = (site.kind == Kind::kFromSp ? at.sp : at.fp) + site.cfa_offset;
    if (site.kind == Kind::kRealigned) {
      cfa = reader.Word(cfa);
      at.fp = reader.Word(at.fp);
    } else if (site.fp_offset != 0) {
      at.fp = reader.Word(cfa + site.fp_offset);
    }
    if (cfa < at.sp) break;
    at.pc = site.return_offset != 0 ? reader.Word(cfa + site.return_offset) : at.link;
    at.sp = cfa;
    at.link = 0;
    after_call = true;
  }
  return {std::span(frames_).first(count), false};
}

}  // namespace flip::runtime
