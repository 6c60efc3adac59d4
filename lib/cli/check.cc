#include "cli/check.h"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <sstream>

#include "base/demangle.h"
#include "base/error.h"
#include "base/filter/filter.h"
#include "base/mapped_file.h"
#include "base/metric_plan.h"
#include "base/source_locator.h"
#include "base/text.h"
#include "cli/installation.h"
#include "cli/process.h"
#include "cli/program.h"

namespace flip::cli {
namespace {

struct Module {
  std::string path;
  size_t functions = 0;  // With sleds.
  size_t excluded = 0;
  bool stripped = false;
  bool has_debug_info = false;
  std::vector<std::string> listing;  // One line a function, on request.
};

std::vector<std::string> SourceFiles(const SledMap& map, SourceLocator& locator) {
  std::vector<std::string> files;
  files.reserve(map.functions.size());
  for (const SledFunction& function : map.functions) {
    files.push_back(locator.Locate(function.address).value_or(SourceLocation{}).file);
  }
  return files;
}

std::string NameOf(const SledFunction& function, const std::string& module_path, SourceLocator& locator) {
  const std::string_view symbol = locator.SymbolAt(function.address);
  if (!symbol.empty()) return Demangle(symbol);
  std::ostringstream name;
  name << std::filesystem::path(module_path).filename().string() << "+0x" << std::hex << function.address;
  return name.str();
}

Module InspectModule(const std::string& path, std::optional<Filter>& filter, bool list_functions) {
  const MappedFile file(path);
  const ElfImage image(file.bytes(), path);
  const SledMap map = ReadSledMap(image, path);
  Module module{.path = path, .functions = map.functions.size(), .stripped = image.stripped(), .listing = {}};
  if (map.functions.empty()) return module;
  SourceLocator locator(path, {});
  module.has_debug_info = locator.has_debug_info();
  std::vector<bool> excluded(map.functions.size());
  if (filter) {
    excluded = filter->Excluded(image, map, filter->NeedsSourceFiles() ? SourceFiles(map, locator) : Words());
  }
  module.excluded = std::ranges::count(excluded, true);
  for (size_t index = 0; list_functions && index < map.functions.size(); ++index) {
    module.listing.push_back((excluded[index] ? "excluded  " : "included  ") +
                             Printable(NameOf(map.functions[index], path, locator)));
  }
  std::ranges::sort(module.listing);
  return module;
}

void PrintModule(const Module& module, bool filtered, std::ostream& out) {
  out << "  " << Printable(module.path) << ": " << module.functions
      << (module.functions == 1 ? " function" : " functions");
  if (filtered) out << ", " << module.excluded << " excluded";
  out << (module.has_debug_info ? ", debug information" : ", no debug information (-g adds files and lines)")
      << (module.stripped ? ", stripped" : "") << '\n';
  for (const std::string& line : module.listing) out << "    " << line << '\n';
}

void PrintModules(const std::vector<Module>& modules, bool filtered, std::ostream& out) {
  const auto has_sleds = [](const Module& module) { return module.functions > 0; };
  if (std::ranges::any_of(modules, has_sleds)) out << "With sleds:\n";
  for (const Module& module : modules) {
    if (has_sleds(module)) PrintModule(module, filtered, out);
  }
  if (!std::ranges::all_of(modules, has_sleds)) out << "Without sleds (sampled, not counted):\n";
  for (const Module& module : modules) {
    if (!has_sleds(module)) out << "  " << Printable(module.path) << '\n';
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
  std::vector<Module> modules = {InspectModule(program.path, filter, list_functions)};
  for (const std::string& path : libraries.paths)
    modules.push_back(InspectModule(path, filter, list_functions));
  size_t functions = 0;
  size_t excluded = 0;
  for (const Module& module : modules) {
    functions += module.functions;
    excluded += module.excluded;
  }

  PrintModules(modules, filter.has_value(), out);
  if (const auto obstacle = ObstacleToPreloading(program)) throw Error(*obstacle);
  if (!libraries.missing.empty()) throw Error(MissingLibraryMessage(program.path, libraries.missing.front()));
  if (functions == 0) throw Error(NoSledsMessage(program.path));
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
