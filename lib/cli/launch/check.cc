#include "cli/launch/check.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <limits>

#include "base/bytes.h"
#include "base/elf/patch_choice.h"
#include "base/elf/patch_plan.h"
#include "base/elf/source_locator.h"
#include "base/error.h"
#include "base/filter/filter.h"
#include "base/lists.h"
#include "base/mapped_file.h"
#include "base/metric_plan.h"
#include "base/names/spellings.h"
#include "base/programs/process.h"
#include "base/programs/program.h"
#include "base/text.h"

namespace flip::cli {
namespace {

struct Module {
  enum class Way { kSleds, kPatched, kSampled };

  std::string path;
  Way way = Way::kSampled;
  std::string why_sampled = {};  // Under --patch-binary.
  size_t functions = 0;          // With sleds, or patched.
  size_t left_alone = 0;
  size_t excluded = 0;
  bool stripped = false;
  bool has_debug_info = false;
  std::vector<std::string> listing = {};  // One line a function.
};

std::string NameOf(uint32_t address, const std::string& module_path, SourceLocator& locator) {
  const std::string_view symbol = locator.SymbolAt(address);
  if (!symbol.empty()) return ReportedName(symbol);
  return absl::StrCat(std::string(FileName(module_path)), "+0x", absl::Hex(address));
}

class Inspector {
 public:
  Inspector(std::optional<Filter>& filter, std::optional<PatchChoice>& choice, bool lists_functions)
      : filter_(filter), choice_(choice), lists_functions_(lists_functions) {}

  Module Inspect(const std::string& path, bool is_named_by_user) {
    const MappedFile file(path);
    const ElfImage image(file.bytes(), path);
    Module module{.path = path, .stripped = image.stripped()};
    if (const SledMap map = ReadSledMap(image); !map.functions.empty()) {
      module.way = Module::Way::kSleds;
      AddFunctions(image, map, {}, module);
    } else if (choice_) {
      const ModuleVerdict verdict = choice_->Judge(path, std::filesystem::canonical(path).native());
      if (verdict == ModuleVerdict::kPatched || (is_named_by_user && verdict == ModuleVerdict::kIndirect)) {
        AddPatches(image, module);
      } else {
        module.why_sampled = Describe(verdict);
      }
    }
    return module;
  }

 private:
  void AddPatches(const ElfImage& image, Module& module) {
    const std::string output =
        OutputOf({InstalledFile(kPatchPlanner), filter_ ? "time" : "count", module.path}).value_or("");
    const auto aligned = Transformed(Entries<uint64_t>(std::as_bytes(std::span(output))), std::identity());
    const PatchPlan plan = ReadPatchPlans(std::as_bytes(std::span(aligned)), 1).front();
    module.why_sampled.assign(plan.error.begin(), plan.error.end());
    if (plan.error.empty() && plan.functions.empty() && plan.skipped.empty())
      module.why_sampled = "no symbol or unwind entry tells where its functions are";
    if (!module.why_sampled.empty()) return;
    module.way = Module::Way::kPatched;
    AddFunctions(image, plan.ToSledMap(), plan, module);
  }

  // `plan` is empty for a module with sleds.
  void AddFunctions(const ElfImage& image, const SledMap& map, const PatchPlan& plan, Module& module) {
    SourceLocator locator(module.path, {});
    std::vector<bool> excluded(map.functions.size());
    if (filter_)
      excluded = filter_->Excluded(image, map, filter_->NeedsSourceFiles() ? locator.FilesOf(map) : Words());
    module.has_debug_info = locator.has_debug_info();
    module.functions = map.functions.size();
    module.left_alone = plan.skipped.size();
    module.excluded = std::ranges::count(excluded, true);

    const auto list = [&](const char* state, uint32_t address, PatchObstacle obstacle) {
      std::string& line =
          module.listing.emplace_back(state + Printable(NameOf(address, module.path, locator)));
      if (obstacle != PatchObstacle::kNone) line.append(": ").append(Describe(obstacle));
    };
    for (const SkippedFunction& function : plan.skipped)
      list("left alone  ", function.address, function.obstacle);
    for (size_t index = 0; index < map.functions.size(); ++index) {
      const bool is_picked = filter_ && !excluded[index] && !plan.functions.empty();
      const PatchObstacle obstacle =
          is_picked ? plan.functions[index].obstacle_to_timing : PatchObstacle::kNone;
      if (obstacle != PatchObstacle::kNone) {
        list("not timed  ", map.functions[index].address, obstacle);
      } else if (lists_functions_) {
        list(excluded[index] ? "excluded  " : "included  ", map.functions[index].address, obstacle);
      }
    }
    std::ranges::sort(module.listing);
  }

  std::optional<Filter>& filter_;
  std::optional<PatchChoice>& choice_;
  bool lists_functions_;
};

void PrintModule(const Module& module, bool filtered, std::ostream& out) {
  out << "  " << Printable(module.path);
  if (module.way == Module::Way::kSampled) {
    out << (module.why_sampled.empty() ? "" : ": ") << module.why_sampled << '\n';
    return;
  }
  const size_t total = module.functions + module.left_alone;
  out << ": " << module.functions;
  if (module.way == Module::Way::kPatched) out << " of " << total;
  out << (total == 1 ? " function" : " functions");
  if (filtered) out << ", " << module.excluded << " excluded";
  out << (module.has_debug_info ? ", debug information" : ", no debug information (-g adds files and lines)")
      << (module.stripped ? ", stripped" : "") << '\n';
  for (const std::string& line : module.listing) out << "    " << line << '\n';
}

void PrintModules(const std::vector<Module>& modules, bool filtered, std::ostream& out) {
  for (const auto& [way, heading] :
       {std::pair(Module::Way::kSleds, "With sleds:\n"),
        std::pair(Module::Way::kPatched, "Patched at start-up:\n"),
        std::pair(Module::Way::kSampled, "Without sleds (sampled, not counted):\n")}) {
    if (std::ranges::count(modules, way, &Module::way) > 0) out << heading;
    for (const Module& module : modules) {
      if (module.way == way) PrintModule(module, filtered, out);
    }
  }
}

void PrintTarget(const std::optional<double>& target, std::ostream& out) {
  out << "Overhead target: ";
  if (!target) {
    out << "off (every call is timed)\n";
  } else {
    out << *target * 100 << (*target == 0 ? "% (calls are counted, time is sampled)\n" : "%\n");
  }
}

// flip-papi really starts each event: PAPI lists many that the machine cannot count.
std::string DescribeMetrics(const std::string& names) {
  std::string listing;
  try {
    const std::string helper = InstalledFile(kPapiHelper);
    listing = OutputOf({helper, "list", names})
                  .value_or(helper + " has failed; run it with the argument `list` to see why");
  } catch (const Error&) {
    listing = "this FLIP was built without PAPI; install PAPI and build FLIP again";
  }
  const std::string fault = listing.substr(0, listing.find('\n'));
  if (fault.empty()) return listing.substr(1);
  if (!names.empty()) throw Error(kMetricsVariable + (": " + fault));
  return "No metrics: " + fault + "\n";
}

// As in a shell, except that a file in this directory will do, and need not be executable.
ProgramFile FindProgramToCheck(const std::string& name) {
  const bool is_here = std::filesystem::is_regular_file(name);
  ProgramFile program = InspectProgram(is_here ? name : FindProgram(name).value_or(name));
  if (program.kind == ProgramFile::Kind::kScript) {
    throw Error(program.path + " is a script; check the program or the library that it runs");
  }
  return program;
}

}  // namespace

void CheckProgram(const std::string& name, const Settings& settings, bool list_functions, std::ostream& out) {
  std::optional<Filter> filter;
  if (!settings.filter_path.empty()) filter = Filter::Load(settings.filter_path);
  const ProgramFile program = FindProgramToCheck(name);
  const StartupLibraries libraries = FindStartupLibraries(program);
  std::optional<PatchChoice> choice;
  if (settings.patch_binary) choice = PatchChoiceFor(program, settings.patch_modules);
  Inspector inspector(filter, choice, list_functions);
  std::vector<Module> modules = {inspector.Inspect(program.path, true)};
  for (const std::string& path : libraries.paths) modules.push_back(inspector.Inspect(path, false));
  size_t functions = 0;
  size_t excluded = 0;
  for (const Module& module : modules) {
    functions += module.functions;
    excluded += module.excluded;
  }

  PrintModules(modules, filter.has_value(), out);
  if (const auto obstacle = ObstacleToPreloading(program)) throw Error(*obstacle);
  if (!libraries.missing.empty()) throw Error(MissingLibraryMessage(program.path, libraries.missing.front()));
  for (const std::string& pattern : choice ? choice->UnmatchedPatterns() : Words())
    out << "Pattern " << Quoted(pattern) << " matches no module without sleds that is loaded at start-up\n";
  if (functions == 0 && choice)
    throw Error("no function of " + program.path + " would be patched; choose modules with --patch-modules");
  if (functions == 0) throw Error(NoSledsMessage(program.path));
  CheckSettings(settings, program);
  PrintTarget(settings.target, out);
  out << DescribeMetrics(settings.metrics);
  if (!filter) return;
  out << "Filter: excludes " << excluded << " of " << functions << " functions"
      << (list_functions ? "\n" : " (--list names them)\n");
  for (const std::string& line : filter->Warnings(std::numeric_limits<size_t>::max()))
    out << "  " << line << '\n';
  if (excluded == functions)
    throw Error(settings.filter_path + " leaves no function to profile; include some");
}

}  // namespace flip::cli
