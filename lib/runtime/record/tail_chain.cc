#include "runtime/record/tail_chain.h"

#include <algorithm>
#include <span>

#include "runtime/modules/branches.h"
#include "runtime/modules/interpreter.h"
#include "runtime/record/frame_rule.h"

namespace flip::runtime {
namespace {

const Module& HomeOf(FunctionKey function) { return *Modules()[format::ModuleOf(function)]; }

// Follows every chain of tail calls from one function with sleds, to find those that end in the callee.
class WaySearch {
 public:
  explicit WaySearch(FunctionKey callee) : callee_(callee) {}

  TailChain From(FunctionKey called, FunctionId id) {
    Visit(called, id);
    // A library's function may jump on within its library, which matters only if nothing else explains it.
    const Ways& likely = direct_.count > 0 ? direct_ : library_.count > 0 ? library_ : computed_;
    const bool is_only_way = likely.count == 1 && (computed_.count == 0 || &likely == &computed_);
    TailChain chain = likely.first;
    if (!is_only_way && called != callee_) chain = {.links = {{{called, id, 0}}}, .size = 1};
    chain.may_lack_links = !is_only_way || &likely == &computed_ || may_repeat_;
    return chain;
  }

 private:
  struct Ways {
    unsigned count;
    TailChain first;
  };

  void Note(Ways& ways) const {
    if (ways.count++ == 0) ways.first = path_;
  }

  // What follows the callee matters only if it can lead back there.
  void NoteUnknownTarget() {
    if (is_past_callee_) {
      may_repeat_ = true;
    } else {
      Note(computed_);
    }
  }

  void Visit(FunctionKey function, FunctionId id) {
    const std::span<const TailChain::Link> path = std::span(path_.links).first(path_.size);
    if (std::ranges::find(path, function, &TailChain::Link::function) != path.end()) {
      may_repeat_ = true;
      return;
    }
    const bool is_callee = function == callee_;
    if (is_callee) {
      Note(direct_);
      is_past_callee_ = true;
    }
    if (id != kNoFunction) {
      VisitTargets(function, id);
    } else if (!is_past_callee_ && IsInCalleesModule(function)) {
      Note(library_);
    }
    if (is_callee) is_past_callee_ = false;
  }

  void VisitTargets(FunctionKey function, FunctionId id) {
    const Module& module = HomeOf(function);
    const std::span<const Sled> sleds = SledsOfFunction(id);
    FunctionKey previous = kUnboundTarget;
    for (const Sled& sled : sleds) {
      if (sled.kind != SledKind::kTailExit) continue;
      if (path_.size == path_.links.size() || jumps_left_ == 0) return NoteUnknownTarget();
      --jumps_left_;
      const FunctionKey target = TargetOf(module, JumpAfter(module, sled));
      if (target == kUnboundTarget || target == previous) continue;
      previous = target;
      const uintptr_t jump = module.plan == nullptr ? module.bias + sled.address + kSledBytes : 0;
      path_.links[path_.size++] = {function, id, static_cast<uint32_t>(jump)};
      if (target == kComputedTarget) {
        NoteUnknownTarget();
      } else {
        Visit(target, FunctionStartingAt(target));
      }
      --path_.size;
    }
  }

  [[nodiscard]] bool IsInCalleesModule(FunctionKey function) const {
    return callee_ == TailChain::kIntoFlip ? HomeOf(function).is_flip
                                           : format::ModuleOf(function) == format::ModuleOf(callee_);
  }

  FunctionKey callee_;
  TailChain path_{};
  Ways direct_{};
  Ways library_{};
  Ways computed_{};
  unsigned jumps_left_ = 128;
  bool is_past_callee_ = false;
  bool may_repeat_ = false;
};

TailChain ChainFrom(FunctionKey called, FunctionKey callee) {
  if (format::IsMarker(called)) return {.may_lack_links = true};
  if (const FunctionId id = FunctionStartingAt(called); id != kNoFunction)
    return WaySearch(callee).From(called, id);
  if (called == callee) return {};

  const Module& module = HomeOf(called);
  const uint32_t address = format::AddressOf(called);
  if (DescribeCode(module.unwind_index, module.unwind_entries, address).function != address)
    return {.may_lack_links = true};
  // Among themselves, functions without sleds stay as the stack shows them.
  if (module.is_flip || FunctionStartingAt(callee) == kNoFunction) return {};
  return {
      .links = {{{MergedIfInterpreter(&module, called), kNoFunction, 0}}}, .size = 1, .may_lack_links = true};
}

}  // namespace

TailChain InferTailChain(uintptr_t return_address, FunctionKey callee) {
  const FunctionKey called = TargetOfCallBefore(return_address);
  TailChain chain = ChainFrom(called, callee);
  chain.is_final = called != kUnboundTarget;
  return chain;
}

}  // namespace flip::runtime
