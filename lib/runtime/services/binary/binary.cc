// Has every module's entry sleds checked. Under --patch-binary it also gives modules without sleds a plan
// that has some.

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/elf/patch_choice.h"
#include "base/elf/patch_plan.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "runtime/life/loading/module_events.h"
#include "runtime/modules/loader.h"
#include "runtime/modules/registry.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"
#include "runtime/services/binary/entry_check.h"
#include "runtime/services/binary/planner_call.h"

namespace flip::runtime {
namespace {

// Read at start-up, since the program may change its environment.
struct Planning {
  PatchChoice choice;
  bool with_exits;
  std::set<std::string> own_libraries = {};  // By the loader's names.
  size_t modules_judged = 0;  // A module that is opened again keeps its plan, or its lack of one.
};

constinit bool has_read_settings = false;
constinit Planning* planning = nullptr;

// Even with a value that is going to be refused.
bool PatchBinaryIsRequested() {
  const char* value = std::getenv(kPatchBinaryVariable);
  return value != nullptr && *value != 0 && Trim(value) != "0";
}

Planning* ReadSettings() {
  if (!PatchBinaryIsRequested()) return nullptr;
  const Settings settings = SettingsFromEnvironment();
  const std::string planner = InstalledPath(kPatchPlanner);
  const auto refuse = [](const std::string& fault) { throw Error(kPatchBinaryVariable + (": " + fault)); };
  if (settings.engine == EngineChoice::kCompilerRt) refuse("it needs the native engine; unset FLIP_ENGINE");
  // A stub makes a call by pushing a return address, which a shadow stack would take for an attack.
  if (HasShadowStack()) refuse("the program has a shadow stack; take it out of GLIBC_TUNABLES");
  if (Syscall(SYS_faccessat, AT_FDCWD, planner.c_str(), X_OK) < 0)
    refuse(planner + " is missing; it needs x86-64, and there a complete installation of FLIP");
  if (settings.filter_path.empty() && (settings.trace || !settings.tool.empty())) {
    WarnLater(
        {"functions without sleds are only counted, so no tool or trace sees them; pick those to be "
         "timed with --filter"});
  }
  const std::optional<ElfImage>& program = Modules().front()->image;
  return new Planning{.choice = PatchChoice(program ? &*program : nullptr, settings.patch_modules),
                      .with_exits = !settings.filter_path.empty()};
}

// At once: if no other module has sleds, no profiler starts that could print it later.
void WarnNotPatched(const Module& module, std::string_view reason) {
  Warn({module.path, " is not patched, since ", reason});
}

// The linker's -init puts another function in its place.
bool RunsUsualInit(const ElfImage& image) {
  const std::optional<ElfSection> init = image.FindSection(".init");
  for (const Elf64_Dyn entry : Entries<Elf64_Dyn>(image.BytesOf(".dynamic"))) {
    if (entry.d_tag == DT_INIT) return init && entry.d_un.d_ptr == init->address;
  }
  return false;
}

// Otherwise FLIP hears of it only with a later plug-in, when threads may be inside the bytes to be changed.
bool AnnouncesItself(const ElfImage& image) { return RunsUsualInit(image) && ImportsStartHook(image); }

bool IsToBePatched(const Module& module) {
  if (module.index < planning->modules_judged || !module.image || !module.sleds.functions.empty() ||
      module.is_flip || module.is_loader || planning->own_libraries.contains(module.loader_name) ||
      planning->choice.Judge(module.loader_name, module.path) != ModuleVerdict::kPatched) {
    return false;
  }
  if (!module.is_plugin || AnnouncesItself(*module.image)) return true;
  WarnNotPatched(module, "it was linked with -init or without start files, and may be running already");
  return false;
}

void Adopt(Module& module, const PlannerAnswer& answer) {
  if (!answer.fault.empty()) return WarnNotPatched(module, answer.fault);
  if (answer.plan.functions.empty()) return;
  module.plan = new PatchPlan(answer.plan);
  module.sleds = answer.plan.ToSledMap();
}

void PlanPatches(std::span<Module* const> modules) {
  if (!std::exchange(has_read_settings, true)) planning = ReadSettings();
  if (planning == nullptr) return;
  std::vector<Module*> chosen;
  std::ranges::copy_if(modules, std::back_inserter(chosen),
                       [](Module* module) { return IsToBePatched(*module); });
  planning->modules_judged = Modules().size();
  const std::vector<PlannerAnswer> answers = AskPlanner(planning->with_exits ? "time" : "count", chosen);
  for (size_t i = 0; i < chosen.size(); ++i) Adopt(*chosen[i], answers[i]);
}

void CheckModules(std::span<Module* const> modules, bool are_plugins) {
  CheckEntrySleds(modules);
  if (!are_plugins) return PlanPatches(modules);
  WarnOnFailure([&] { PlanPatches(modules); });
}

// Keeps libraries that FLIP has just loaded for itself, such as a tool's, from being patched.
void SpareUnlistedLibraries(Profiler& /*profiler*/) {
  if (planning == nullptr) return;
  for (const LoadedObject& object : ListLoadedObjects()) {
    if (ModuleOf(object) == nullptr) planning->own_libraries.insert(object.name);
  }
}

}  // namespace

constinit Service binary_service = {
    .check_modules = CheckModules,
    .adds_sleds = PatchBinaryIsRequested,
    .started = SpareUnlistedLibraries,
    .add_helper_time = [](HelperTime& time) { time.startup_ns += planner_cpu_ns; }};

}  // namespace flip::runtime
