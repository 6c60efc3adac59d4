#include "runtime/patch/x86_64/hooks.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "base/error.h"
#include "runtime/modules/moved_code.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"
#include "runtime/patch/code_pages.h"
#include "runtime/patch/unwind_table_writer.h"
#include "runtime/patch/x86_64/moved_frames.h"

namespace flip::runtime {
namespace {

using HookBytes = std::array<uint8_t, Hook::kBytes>;

uint8_t* CodeOf(const Module& module, const Hook& hook) {
  return reinterpret_cast<uint8_t*>(module.bias + hook.address);
}

HookBytes Encode(const Module& module, const Hook& hook) {
  const auto distance =
      static_cast<uint32_t>(module.moved_code + hook.stub - (module.bias + hook.address + Hook::kBytes));
  HookBytes bytes{hook.opcode};
  std::memcpy(&bytes[1], &distance, sizeof distance);
  return bytes;
}

std::span<const Hook> HooksOf(const Module& module, size_t function) {
  const PatchedFunction& planned = module.plan->functions[function];
  return module.plan->hooks.subspan(planned.first_hook, planned.hook_count);
}

template <typename Number>
void AddAt(uintptr_t address, Number addend) {
  Number number;
  std::memcpy(&number, reinterpret_cast<void*>(address), sizeof number);
  number += addend;
  std::memcpy(reinterpret_cast<void*>(address), &number, sizeof number);
}

void LimitTiers(const Module& module) {
  size_t changed = 0;
  size_t untimed = 0;
  const std::span<Function> functions = FunctionsOf(module);
  for (size_t i = 0; i < functions.size(); ++i) {
    Tier& highest = functions[i].highest_tier;
    const auto is_original = [&](const Hook& hook) {
      return std::equal(hook.original.begin(), hook.original.end(), CodeOf(module, hook));
    };
    const PatchObstacle obstacle = module.plan->functions[i].obstacle_to_timing;
    if (highest != Tier::kOff && !std::ranges::all_of(HooksOf(module, i), is_original)) {
      highest = Tier::kOff;
      ++changed;
    } else if (highest == Tier::kTimed && obstacle != PatchObstacle::kNone) {
      highest = Tier::kCounted;
      if (obstacle != PatchObstacle::kExitsNotPlanned) ++untimed;
    }
    functions[i].tier.store(std::min(functions[i].tier.load(), highest), std::memory_order_relaxed);
  }
  if (changed > 0) {
    WarnLater({module.path, ": ", std::to_string(changed),
               " functions are not profiled, because a debugger or another tool has changed their code"});
  }
  if (untimed > 0) {
    WarnLater({module.path, ": ", std::to_string(untimed),
               " of the functions that the filter picks can only ",
               "be counted; `flip check --patch-binary` with the same filter says why"});
  }
}

// Null if the function is not hooked.
const Hook* EntryHookOf(const Module& module, const Shortcut& shortcut) {
  const bool is_hooked = FunctionsOf(module)[shortcut.function].highest_tier != Tier::kOff;
  return is_hooked ? HooksOf(module, shortcut.function).data() : nullptr;
}

uintptr_t AddressOf(const Module& module, const Shortcut& shortcut) {
  return module.bias + module.plan->functions[shortcut.function].sleds.address;
}

void RedirectCalls(const Module& module) {
  for (const Shortcut& call : module.plan->calls) {
    const Hook* hook = EntryHookOf(module, call);
    if (hook == nullptr) continue;
    auto* code = reinterpret_cast<uint8_t*>(module.bias + call.address);
    int32_t distance = 0;
    std::memcpy(&distance, code + 1, sizeof distance);
    if (module.bias + call.address + Hook::kBytes + distance != AddressOf(module, call)) continue;
    AddAt<uint32_t>(module.bias + call.address + 1, module.moved_code + hook->stub - AddressOf(module, call));
  }
}

// Only slots that the loader has sealed, and bound to the module's own function, are known to stay as they
// are.
void RedirectSlots(const Module& module) {
  const AddressRange sealed = module.sealed_data;
  const auto protect = [&](int access) {
    return Syscall(SYS_mprotect, sealed.begin, sealed.end - sealed.begin, access);
  };
  if (module.plan->slots.empty() || protect(PROT_READ | PROT_WRITE) < 0) return;
  for (const Shortcut& slot : module.plan->slots) {
    const Hook* hook = EntryHookOf(module, slot);
    if (hook == nullptr || !sealed.Contains(module.bias + slot.address)) continue;
    auto& target = *reinterpret_cast<uintptr_t*>(module.bias + slot.address);
    if (target == AddressOf(module, slot)) target = module.moved_code + hook->stub;
  }
  protect(PROT_READ);
}

}  // namespace

void PlaceMovedCode(Module& module) {
  const PatchPlan& plan = *module.plan;
  const AddressRange referred{module.extent.begin,
                              std::min(module.extent.end, module.bias + kMaxPatchAddress)};
  const AddressRange area = MapWithinReach(referred, plan.stubs.size() + kUnwindTableBytes);
  if (area.begin == 0)
    throw Error("no free addresses within 2 GiB of " + module.path + "; raise `ulimit -v`");
  PrepareForWriting(area.begin, area.end);
  std::memcpy(reinterpret_cast<void*>(area.begin), plan.stubs.data(), plan.stubs.size());
  for (const uint32_t offset : plan.distances) AddAt<uint32_t>(area.begin + offset, module.bias - area.begin);
  for (const uint32_t offset : plan.pointers) AddAt<uint64_t>(area.begin + offset, module.bias);
  WriteMovedFrames(module, {area.begin, area.begin + plan.stubs.size()});
  module.moved_code = area.begin;
  LimitTiers(module);
}

void ReleaseMovedCode(Module& module) {
  if (const uintptr_t code = module.moved_code.exchange(0))
    ReleasePages(reinterpret_cast<void*>(code), module.plan->stubs.size() + kUnwindTableBytes);
}

const Hook* WriteHooks(const Module& module) {
  ProtectCode(MovedCodeOf(module));
  for (const AddressRange segment : module.code_segments) {
    RequireWritable(MakeCodeWritable(segment), module.path);
  }
  RedirectSlots(module);
  RedirectCalls(module);  // First, since a hook may cover a call.
  const Hook* witness = nullptr;
  const std::span<const Function> functions = FunctionsOf(module);
  for (size_t i = 0; i < functions.size(); ++i) {
    if (functions[i].highest_tier == Tier::kOff) continue;
    for (const Hook& hook : HooksOf(module, i)) {
      std::ranges::copy(Encode(module, hook), CodeOf(module, hook));
      witness = &hook;
    }
  }
  for (const AddressRange segment : module.code_segments) ProtectCode(segment);
  SynchronizeCores();
  return witness;
}

bool IsInPlace(const Module& module, const Hook& hook) {
  const uintptr_t address = module.bias + hook.address;
  return IsReadable(address) && IsReadable(address + Hook::kBytes - 1) &&
         std::ranges::equal(Encode(module, hook), std::span(CodeOf(module, hook), Hook::kBytes));
}

}  // namespace flip::runtime
