#include "runtime/control/patcher.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace flip::runtime {

namespace {

// While a thread patches, its own dlclose cannot unmap anything.
constinit thread_local unsigned own_dlcloses [[gnu::tls_model("initial-exec")]] = 0;

}  // namespace

Patcher::Patcher(std::unique_ptr<Engine> engine)
    : engine_(std::move(engine)),
      functions_(ReserveArray<FunctionId>(FunctionCapacity())),
      tiers_(ReserveArray<Tier>(FunctionCapacity())) {
  if (functions_ == nullptr || tiers_ == nullptr) throw Error(kOutOfMemory);
}

void Patcher::BeginDlclose() {
  ++dlcloses_;
  ++own_dlcloses;
}

void Patcher::EndDlclose() {
  --dlcloses_;
  --own_dlcloses;
}

void Patcher::ResetInChild() {
  mutex_.ResetInChild();
  dlcloses_ = own_dlcloses;
  // They are the parent's. Testing first leaves most pages shared with it.
  for (Function& function : Functions()) {
    if (function.tier_changes != 0) function.tier_changes = 0;
  }
}

void Patcher::Add(FunctionId function, Tier tier) {
  const bool is_label = function < kFirstSledFunction;
  if (is_label && tier == Tier::kSampled) tier = Tier::kCounted;  // Labels are counted without the engine.
  if (Functions()[function].tier == tier) return;
  if (is_label) {
    Functions()[function].tier = tier;
    ++Functions()[function].tier_changes;
    return;
  }
  functions_[pending_] = function;
  tiers_[pending_++] = tier;
}

void Patcher::Apply() {
  std::span<const FunctionId> functions(functions_, std::exchange(pending_, 0));
  while (!functions.empty()) {
    const Module& module = *Modules()[format::ModuleOf(Functions()[functions.front()].key)];
    const size_t count =
        std::ranges::lower_bound(functions, module.first_function + FunctionsOf(module).size()) -
        functions.begin();
    if (module.loaded && (!module.is_plugin || (dlcloses_ == own_dlcloses && engine_->IsInstalled(module)))) {
      ApplyToModule(module, functions.first(count), {tiers_ + (functions.data() - functions_), count});
    }
    functions = functions.subspan(count);
  }
}

void Patcher::ApplyToModule(const Module& module, std::span<const FunctionId> functions,
                            std::span<Tier> tiers) {
  const auto swap_tiers = [&] {
    for (size_t i = 0; i < functions.size(); ++i)
      tiers[i] = Functions()[functions[i]].tier.exchange(tiers[i]);
  };
  swap_tiers();
  if (!engine_->Repatch(module, functions)) return swap_tiers();
  for (const FunctionId function : functions) ++Functions()[function].tier_changes;
  if (std::ranges::find(tiers, Tier::kTimed) != tiers.end()) ++demotions_;
}

}  // namespace flip::runtime
