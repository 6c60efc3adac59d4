#include "runtime/control/patcher.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "runtime/record/threads/thread_state.h"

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
  if (dlcloses_ == 0 && std::exchange(plugins_lag_, false)) FollowOrders(Cause::kOrder);
}

void Patcher::ResetInChild() {
  mutex_.ResetInChild();
  Recorder::SetDemoting(false);
  dlcloses_ = own_dlcloses;
  promotions_ = demotions_ = 0;
  // They are the parent's. Testing first leaves most pages shared with it.
  for (Function& function : Functions()) {
    if (function.tier_changes != 0) function.tier_changes = 0;
    if (function.samples != 0) function.samples = 0;
  }
}

void Patcher::Add(FunctionId function, Tier tier) {
  // Labels are counted without the engine.
  if (function < kFirstSledFunction && tier == Tier::kSampled) tier = Tier::kCounted;
  if (Functions()[function].tier == tier) return;
  orders_.Choose(function, tier);
  Stage(function, Cause::kController);
}

void Patcher::Apply() { ApplyStaged(Cause::kController, dlcloses_ == own_dlcloses); }

bool Patcher::FollowOrders(Cause cause) {
  const std::span<const Function> functions = Functions();
  for (FunctionId id = kProbeFunction + 1; id < functions.size(); ++id) {
    const bool is_unused_label = id < kFirstSledFunction && functions[id].key == FunctionKey{};
    if (!is_unused_label) Stage(id, cause);
  }
  if (dlcloses_ > 0) plugins_lag_ = true;
  return ApplyStaged(cause, dlcloses_ == 0);
}

void Patcher::Stage(FunctionId id, Cause cause) {
  Function& function = Functions()[id];
  const Tier tier = orders_.TierOf(id);
  if (function.tier == tier) return;
  if (id < kFirstSledFunction) return NoteChange(function, function.tier.exchange(tier), cause);
  functions_[pending_] = id;
  tiers_[pending_++] = tier;
}

bool Patcher::ApplyStaged(Cause cause, bool may_touch_plugins) {
  std::span<const FunctionId> functions(functions_, std::exchange(pending_, 0));
  bool patched = true;
  while (!functions.empty()) {
    const Module& module = *Modules()[format::ModuleOf(Functions()[functions.front()].key)];
    const size_t count =
        std::ranges::lower_bound(functions, module.first_function + FunctionsOf(module).size()) -
        functions.begin();
    if (module.loaded && (!module.is_plugin || (may_touch_plugins && engine_->IsInstalled(module)))) {
      const std::span<Tier> tiers(tiers_ + (functions.data() - functions_), count);
      // A module that its engine has not taken on is only sampled, whatever its orders.
      if (!ApplyToModule(module, functions.first(count), tiers, cause) && module.patched) patched = false;
    }
    functions = functions.subspan(count);
  }
  return patched;
}

bool Patcher::ApplyToModule(const Module& module, std::span<const FunctionId> functions,
                            std::span<Tier> tiers, Cause cause) {
  const auto swap_tiers = [&] {
    for (size_t i = 0; i < functions.size(); ++i)
      tiers[i] = Functions()[functions[i]].tier.exchange(tiers[i]);
  };
  swap_tiers();
  if (std::ranges::count(tiers, Tier::kTimed) > 0) {
    Recorder::SetDemoting(true);
    for (ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next)
      thread->recorder.ExpectDemotions();
  }
  const bool is_patched = engine_->Repatch(module, functions);
  Recorder::SetDemoting(false);
  if (!is_patched) {
    swap_tiers();
    return false;
  }
  for (size_t i = 0; i < functions.size(); ++i) NoteChange(Functions()[functions[i]], tiers[i], cause);
  return true;
}

void Patcher::NoteChange(Function& function, Tier before, Cause cause) {
  if (before == Tier::kTimed) ++timing_losses_;
  if (cause != Cause::kSwitch) ++function.tier_changes;
  if (cause == Cause::kController) ++(function.tier == Tier::kTimed ? promotions_ : demotions_);
}

}  // namespace flip::runtime
