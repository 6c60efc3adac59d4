#include "runtime/record/unwinder.h"

#include <algorithm>
#include <cstddef>

#include "runtime/modules/interpreter.h"
#include "runtime/modules/moved_code.h"
#include "runtime/record/frame_search.h"
#include "runtime/record/stack_reader.h"

namespace flip::runtime {
namespace {

using Kind = FrameRule::Kind;

constexpr size_t kDeepSteps = size_t{1} << 20;
constexpr size_t kMaxStepsOwed = size_t{1} << 19;

Registers InterruptedRegisters(StackReader& reader, uintptr_t context) {
  return SavedRegisters(context, [&](uintptr_t address) { return reader.Word(address); });
}

// All zeros if the rule leads nowhere.
Registers CallerRegisters(StackReader& reader, const Registers& at, const FrameRule& rule) {
  uintptr_t cfa = (rule.kind == Kind::kFromSp ? at.sp : at.fp) + rule.cfa_offset;
  uintptr_t fp = at.fp;
  if (rule.kind == Kind::kRealigned) {
    cfa = reader.Word(cfa);
    fp = reader.Word(at.fp);
  } else if (rule.fp_offset != 0) {
    fp = reader.Word(cfa + rule.fp_offset);
  }
  if (cfa < at.sp) return {};
  return {
      .pc = rule.return_offset != 0 ? reader.Word(cfa + rule.return_offset) : at.link, .sp = cfa, .fp = fp};
}

// Libraries' constructors run from there, and it has no unwind entry.
bool IsLoaderEntry(uintptr_t pc) {
  const Module* module = ModuleAt(pc);
  return module != nullptr && module->is_loader && module->code_segments.front().Contains(pc);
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
      const uint64_t start = module->sleds.OwnerOf(code.function);
      function = hidden ? FunctionKey::kRoot : format::MakeFunctionKey(module->index, start);
      id = FunctionAt(*module, start);
      if (id == kNoFunction && code.rule.kind != Kind::kOutermost)
        function = MergedIfInterpreter(module, function);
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

const TailChain& Unwinder::ChainBetween(uintptr_t return_address, FunctionKey callee) {
  Call& call =
      calls_[((return_address + static_cast<uint64_t>(callee)) * 0x9e3779b97f4a7c15 >> 32) % calls_.size()];
  if (call.return_address != return_address || call.callee != callee || !call.chain.is_final)
    call = {return_address, callee, InferTailChain(return_address, callee)};
  return call.chain;
}

// Both return the new count.
size_t Unwinder::AddTailCallers(size_t count, const TailChain& chain, uintptr_t cfa) {
  for (size_t i = chain.size; i-- > 0 && count < frames_.size();)
    count = AddFrame(count, {chain.links[i].function, chain.links[i].id, chain.links[i].pc_low, cfa});
  return count;
}

size_t Unwinder::AddFrame(size_t count, const StackFrame& frame) {
  if (count > 0 && IsInterpreter(frame.function) && frames_[count - 1].function == frame.function)
    return count;
  for (size_t i = count; i > frames_.size() / 2; --i) {
    if (frames_[i - 1].function == frame.function) return i;
  }
  frames_[count] = frame;
  return count + 1;
}

Stack Unwinder::Walk(const Request& request) {
  if (const uint64_t generation = ModuleGeneration(); generation != generation_) {
    if (generation_ != 0) {
      for (Site& site : cache_) site.address = 0;
      for (Call& call : calls_) call.return_address = 0;
    }
    generation_ = generation;
  }

  // A deep walk takes milliseconds. The ordinary walks after it pay that off before there is another.
  const size_t allowed = request.may_go_deep && steps_owed_ < kMaxStepsOwed ? kDeepSteps : frames_.size();
  size_t steps_left = allowed;
  const Stack stack = WalkUpTo(request, steps_left);
  if (request.may_go_deep) {
    steps_owed_ += allowed - steps_left;
    steps_owed_ -= std::min(steps_owed_, 2 * frames_.size());
  }
  return stack;
}

Stack Unwinder::WalkUpTo(const Request& request, size_t& steps_left) {
  Registers at = request.registers;
  StackReader reader(request.own_stack, at.sp, request.copy);
  bool after_call = request.pc_is_return_address;
  bool wanted = request.start_after == FunctionKey::kRoot;
  size_t count = 0;
  bool in_signal_handler = false;
  FunctionKey callee = request.callee;
  bool is_callee_added = false;
  bool callee_may_lack_tail_callers = false;
  const auto ending = [&](Stack::End end) {
    return Stack{std::span(frames_).first(count), end, in_signal_handler, callee_may_lack_tail_callers};
  };

  for (; at.pc > 1; --steps_left) {
    if (steps_left == 0 || count == frames_.size()) return ending(Stack::End::kTooDeep);
    if (!after_call && Lookup(at.pc).function == FunctionKey::kUnknownCode) at = AsIfUnmoved(at);
    // A return address can be the first byte of the next function.
    const Site& site = Lookup(after_call ? at.pc - 1 : at.pc);
    if (site.function == FunctionKey::kUnknownCode && (after_call || count > 0)) {
      return ending(IsLoaderEntry(at.pc) ? Stack::End::kFirstFrame : Stack::End::kCutShort);
    }
    if (wanted && after_call && callee != FunctionKey::kRoot) {
      const TailChain& chain = ChainBetween(at.pc, callee);
      if (is_callee_added) frames_[count - 1].may_lack_tail_callers |= chain.may_lack_links;
      if (count == 0) callee_may_lack_tail_callers |= chain.may_lack_links;
      count = AddTailCallers(count, chain, at.sp);
      if (count == frames_.size()) return ending(Stack::End::kTooDeep);
    }
    const bool is_added = wanted && site.function != FunctionKey::kRoot;
    if (is_added) count = AddFrame(count, {site.function, site.id, static_cast<uint32_t>(site.address)});
    is_callee_added = is_added;
    callee = site.function == FunctionKey::kRoot ? TailChain::kIntoFlip : site.function;
    wanted = wanted || site.function == request.start_after;
    if (site.kind == Kind::kOutermost) return ending(Stack::End::kFirstFrame);
    if (site.kind == Kind::kUnknown) break;
    if (request.lacks_fp && at.fp == 0 && (site.kind == Kind::kFromFp || site.kind == Kind::kRealigned))
      at.fp = SearchFramePointer(reader, site.address, at.sp);
    after_call = site.kind != Kind::kSignal;
    in_signal_handler = in_signal_handler || !after_call;
    const FrameRule rule{site.cfa_offset, site.fp_offset, site.return_offset, site.kind};
    const Registers caller =
        after_call ? CallerRegisters(reader, at, rule) : InterruptedRegisters(reader, at.sp);
    if (is_added && caller.sp != 0) frames_[count - 1].cfa = caller.sp;
    if (is_added && site.function == request.stop_at) break;
    if (request.trail != nullptr) request.trail->NoteStep(at, rule, caller);
    at = caller;
  }
  return ending(Stack::End::kCutShort);
}

}  // namespace flip::runtime
