// The portable engine: compiler-rt, linked into the program, patches the sleds. Its sleds are either on or
// off, so a counted call costs a trip through its trampolines too.

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "base/error.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"
#include "runtime/patch/bypasses.h"
#include "runtime/patch/code_pages.h"
#include "runtime/patch/compiler_rt_events.h"
#include "runtime/patch/engine.h"
#include "runtime/patch/xray_link.h"

extern "C" [[gnu::weak, gnu::visibility("default")]] const flip_xray_functions flip_xray_link;

namespace flip::runtime {
namespace {

constexpr int kXRaySuccess = 1;

bool IsPatchedIn(Tier tier) { return tier == Tier::kTimed || tier == Tier::kCounted; }

int32_t PackId(size_t object, size_t function) {
  return static_cast<int32_t>(object << kXRayFunctionBits | function);
}

bool IsUncountable(const Module& module, uintptr_t function) {
  return std::ranges::binary_search(module.sleds.uncountable, function - module.bias);
}

class CompilerRtEngine final : public Engine {
 public:
  explicit CompilerRtEngine(const flip_xray_functions& xray) : xray_(xray) {
    if (xray_.set_handler(HandleXRayEvent) == 0) {
      throw Error(
          "compiler-rt has found no sleds in the executable; build it with `flip cc --engine compiler-rt`");
    }
  }

  [[nodiscard]] std::string_view name() const override { return "compiler-rt"; }
  [[nodiscard]] bool counts_for_free() const override { return false; }

  void Install(Module& module) override {
    if (module.image && module.image->FindSection(kGccSledSection)) {
      WarnLater({module.path,
                 ": compiler-rt cannot patch the functions that GCC compiled, so their calls are not "
                 "counted; use the native engine"});
    }
    // compiler-rt would print a line of its own for this, without the reason.
    const uintptr_t first = module.bias + module.sleds.functions.front().address;
    RequireWritable(MakeCodeWritable({first, first + 1}), module.path);
    ProtectCode({first, first + 1});
    WriteBypasses(module);
    FinishInstalls();
  }

  void Uninstall(Module& module) override {
    if (module.first_function + FunctionsOf(module).size() > sleds_.size()) return;
    std::fill_n(sleds_.begin() + module.first_function, FunctionsOf(module).size(), SledState{});
  }

  void FinishInstalls() override {
    const size_t objects = std::min(xray_.num_objects != nullptr ? xray_.num_objects() : 1, kMaxXRayObjects);
    while (functions_by_object_.size() < objects) AttachObject(functions_by_object_.size());
  }

  // compiler-rt does not tell of a closed object. One that is opened again gets a new number, which
  // FinishInstalls() takes on.
  [[nodiscard]] bool IsInstalled(const Module&) const override { return true; }

  bool Repatch(const Module&, std::span<const FunctionId> functions) override {
    for (const FunctionId function : functions) {
      if (function >= sleds_.size() || sleds_[function].xray_id == 0) return false;
      SledState& sled = sleds_[function];
      const bool wanted = IsPatchedIn(Functions()[function].tier);
      if (wanted == sled.patched) continue;
      if ((wanted ? xray_.patch_function : xray_.unpatch_function)(sled.xray_id) != kXRaySuccess) {
        WarnLater({"compiler-rt cannot make code writable any more, so the overhead target may be missed",
                   kUnwritableRemedy});
        return false;
      }
      sled.patched = wanted;
    }
    return true;
  }

  void RunProbe(Tier tier, unsigned calls) override {
    if (!IsPatchedIn(tier)) return;
    Functions()[kProbeFunction].tier = tier;
    for (unsigned i = 0; i < calls; ++i) {
      if (kIsX86_64) {
        xray_.function_entry();
        xray_.function_exit();
      } else {
        // Elsewhere a trampoline can be called only from a sled. The budget's margin covers its cost.
        HandleXRayEvent(0, 0);
        HandleXRayEvent(0, 1);
      }
    }
  }

 private:
  struct SledState {
    int32_t xray_id = 0;  // 0 if compiler-rt does not know the function.
    bool patched = false;
  };

  [[nodiscard]] size_t FunctionCount(size_t object) const {
    return object == 0 ? xray_.max_function_id()
                       : xray_.max_function_id_in_object(static_cast<int32_t>(object));
  }

  void AttachObject(size_t object) {
    std::vector<FunctionId>& functions =
        functions_by_object_.emplace_back(FunctionCount(object) + 1, kNoFunction);
    sleds_.resize(Functions().size());
    Module* module = nullptr;
    for (size_t id = 1; id < functions.size(); ++id) {
      const uintptr_t address = xray_.function_address(PackId(object, id));
      const Module* owner = ModuleAt(address);
      if (owner == nullptr || (functions[id] = FunctionAt(*owner, address - owner->bias)) == kNoFunction)
        continue;
      module = Modules()[owner->index];
      sleds_[functions[id]] = {.xray_id = PackId(object, id), .patched = true};
    }
    if (module == nullptr) return;

    SetXRayFunctions(static_cast<int32_t>(object), functions);
    const int status =
        xray_.patch_object != nullptr ? xray_.patch_object(static_cast<int32_t>(object)) : xray_.patch();
    if (status != kXRaySuccess)
      throw Error("compiler-rt cannot patch " + module->path + std::string(kUnwritableRemedy));
    module->patched = true;
    std::vector<FunctionId> known;
    for (size_t id = 1; id < functions.size(); ++id) {
      if (functions[id] != kNoFunction) {
        known.push_back(functions[id]);
      } else if (IsUncountable(*module, xray_.function_address(PackId(object, id)))) {
        xray_.unpatch_function(PackId(object, id));
      }
    }
    Repatch(*module, known);
  }

  const flip_xray_functions& xray_;
  std::deque<std::vector<FunctionId>> functions_by_object_;
  std::vector<SledState> sleds_;  // By FunctionId.
};

}  // namespace

std::unique_ptr<Engine> MakeCompilerRtEngine() {
  if (&flip_xray_link == nullptr || flip_xray_link.set_handler == nullptr) {
    throw Error(
        "the compiler-rt engine is not linked into this program; link it with `flip cc --engine "
        "compiler-rt`");
  }
  return std::make_unique<CompilerRtEngine>(flip_xray_link);
}

}  // namespace flip::runtime
