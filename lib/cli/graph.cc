#include "cli/graph.h"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <span>
#include <utility>

#include "analysis/graph/load_graph.h"
#include "analysis/graph/subgraph.h"
#include "base/elf/elf_image.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "cli/named_profile.h"
#include "cli/process.h"
#include "cli/program.h"
#include "cli/warning.h"
#include "format/records.h"
#include "report/files/output_file.h"
#include "report/graph/dot.h"
#include "report/graph/metacg.h"
#include "report/text/terminal.h"

namespace flip::cli {
namespace {

namespace fs = std::filesystem;
using analysis::CallGraph;
using analysis::GraphCall;
using analysis::GraphFunction;
using analysis::Module;

struct GivenProfile {
  std::string path;
  analysis::Profile profile;
};

bool SameFile(const std::string& one, const std::string& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

Module ModuleAt(const std::string& path) {
  const fs::path real = fs::canonical(path);
  return {.name = real.filename(), .path = real, .build_id = "", .sled_functions = 0};
}

std::vector<Module> ModulesOfProgram(const std::string& path, std::vector<std::string>& notes) {
  const ProgramFile program = InspectProgram(path);
  if (program.kind == ProgramFile::Kind::kScript) {
    throw Error(path + " is a script; give the program that it starts, or the profile of a run");
  }
  std::vector<Module> modules = {ModuleAt(path)};
  // The loader cannot run another machine's code, which GraphOfModules() refuses.
  if (ElfImage(MappedFile(path).bytes(), path).machine() != EM_X86_64) return modules;
  const StartupLibraries libraries = FindStartupLibraries(program);
  for (const std::string& library : libraries.paths) modules.push_back(ModuleAt(library));
  for (const std::string& library : libraries.missing) notes.push_back(MissingLibraryMessage(path, library));
  return modules;
}

// A profile knows of plug-ins too. A namesake is left for MatchProfile() to judge.
void AddModulesOf(const analysis::Profile& profile, std::vector<Module>& modules) {
  const auto known = static_cast<ptrdiff_t>(modules.size());
  for (const Module& module : profile.modules) {
    const auto same = [&](const Module& other) {
      return other.name == module.name || SameFile(other.path, module.path);
    };
    if (std::none_of(modules.begin(), modules.begin() + known, same)) modules.push_back(module);
  }
}

// Flags the modules that --library names, and adds it if it is another file.
void WantLibrary(const std::string& library, std::vector<Module>& modules, std::vector<bool>& wanted) {
  bool found = false;
  std::string names;
  for (size_t index = 0; index < modules.size(); ++index) {
    const std::string& name = modules[index].name;
    names += (names.empty() ? "" : ", ") + name;
    const auto starts = [&](const std::string& start) {
      return name.starts_with(start) &&
             (name == start || name[start.size()] == '.' || name[start.size()] == '-');
    };
    if (starts(library) || starts("lib" + library) || SameFile(library, modules[index].path)) {
      wanted[index] = true;
      found = true;
    }
  }
  if (found) return;
  if (!fs::exists(library)) {
    throw Error("--library " + Quoted(library) + " is neither a file nor one of these: " + names);
  }
  modules.push_back(ModuleAt(library));
  wanted.push_back(true);
}

bool IsProfile(const std::string& path) {
  return fs::is_directory(path) || path.ends_with(format::kProcessSuffix);
}

bool IsProgram(const std::string& path) {
  const MappedFile file(path);
  return ElfImage::HasMagic(file.bytes()) || AsText(file.bytes()).starts_with("#!");
}

CallGraph MakeGraph(const GraphOptions& options, const std::string& input,
                    std::span<const GivenProfile> profiles, std::vector<std::string>& notes) {
  const bool from_profile = IsProfile(input);
  if (!from_profile && !IsProgram(input)) {
    if (options.all_libraries || !options.libraries.empty()) {
      throw Error(input +
                  " is no program, so no library can be added to its graph; give the program instead");
    }
    return analysis::ReadGraph(input);
  }
  std::vector<Module> modules =
      from_profile ? profiles.front().profile.modules : ModulesOfProgram(input, notes);
  for (const auto& [path, profile] : profiles) {
    // The profile of another program must not bring that program along.
    if (!from_profile && std::ranges::count(profile.modules, modules.front().name, &Module::name) > 0)
      AddModulesOf(profile, modules);
  }
  std::vector<bool> wanted(modules.size());
  for (size_t index = 0; index < modules.size(); ++index) {
    wanted[index] =
        (index == 0 && !from_profile) || (options.all_libraries && modules[index].path.starts_with('/'));
  }
  for (const std::string& library : options.libraries) WantLibrary(library, modules, wanted);
  return analysis::GraphOfModules(modules, wanted, notes);
}

// Returns which functions ran.
std::vector<bool> AddProfiles(CallGraph& graph, std::span<const GivenProfile> profiles,
                              const std::string& input) {
  std::vector<bool> ran(graph.functions.size());
  for (const auto& [path, profile] : profiles) {
    const auto matches = analysis::MatchProfile(graph, profile, path, input);
    analysis::AddObservedCalls(graph, profile, matches);
    for (size_t id = 0; id < matches.size(); ++id) {
      if (matches[id] && profile.functions[id].ran) ran[*matches[id]] = true;
    }
  }
  return ran;
}

void Narrow(CallGraph& graph, const GraphOptions& options, const std::vector<bool>& ran) {
  if (options.only_ran) analysis::KeepFunctions(graph, ran);
  if (options.no_possible) analysis::DropCalls(graph, &GraphCall::possible);
  if (options.no_inlined) {
    analysis::DropCalls(graph, &GraphCall::inlined);
    std::vector<bool> kept;
    kept.reserve(graph.functions.size());
    for (const GraphFunction& function : graph.functions)
      kept.push_back(function.module || function.inlined != true);
    analysis::KeepFunctions(graph, kept);
  }
  if (options.around.empty()) return;
  std::vector<analysis::GraphIndex> centres;
  for (const std::string& name : options.around) {
    std::ranges::copy(analysis::GraphFunctionsNamed(graph, name), std::back_inserter(centres));
  }
  analysis::KeepFunctions(graph, analysis::Neighbourhood(graph, centres, options.depth));
}

void Summarise(const CallGraph& graph, std::ostream& out) {
  size_t calls = 0;
  for (const GraphFunction& function : graph.functions) calls += function.calls.size();
  out << report::Counted(graph.functions.size(), "function", "functions") << ", "
      << report::FormatCount(std::ranges::count(graph.functions, true, &GraphFunction::has_body))
      << " with a body\n"
      << report::Counted(calls, "call", "calls");
  const char* separator = ": ";
  for (const analysis::CallKind& kind : analysis::kCallKinds) {
    size_t count = 0;
    for (const GraphFunction& function : graph.functions)
      count += std::ranges::count(function.calls, true, kind.flag);
    if (count > 0) out << std::exchange(separator, ", ") << report::FormatCount(count) << ' ' << kind.name;
  }
  out << '\n';
}

std::string ChooseFormat(const GraphOptions& options) {
  if (!options.format.empty()) return options.format;
  const std::string extension = fs::path(options.output).extension();
  if (EqualsIgnoringCase(extension, ".dot") || EqualsIgnoringCase(extension, ".gv")) return "dot";
  return options.output.empty() && isatty(STDOUT_FILENO) != 0 ? "text" : "metacg4";
}

}  // namespace

CallGraph GraphOfProgram(const std::string& program) {
  std::vector<std::string> notes;
  const std::string path = fs::exists(program) ? program : RequireProgram(program);
  return analysis::GraphOfModules(ModulesOfProgram(path, notes), {true}, notes);
}

void WriteGraph(const GraphOptions& options) {
  const std::string input =
      fs::exists(options.input) ? options.input : FindProgram(options.input).value_or(options.input);
  std::vector<GivenProfile> profiles;
  if (IsProfile(input)) profiles.push_back({input, LoadNamed(input).profile});
  for (const std::string& path : options.profiles) profiles.push_back({path, LoadNamed(path).profile});
  for (const GivenProfile& given : profiles) WarnOfUnreadFiles(given.profile);
  if (options.only_ran && profiles.empty())
    throw Error("--only-ran needs a profile; give one with --profile");

  std::vector<std::string> notes;
  CallGraph graph = MakeGraph(options, input, profiles, notes);
  Narrow(graph, options, AddProfiles(graph, profiles, input));

  const std::string format = ChooseFormat(options);
  for (const std::string& note : notes) Warn(note);
  report::WriteOutput(options.output, [&](std::ostream& out) {
    if (format == "text") {
      Summarise(graph, out);
      if (options.format.empty()) out << "To write the graph, add -o FILE.json or -o FILE.dot\n";
    } else if (format == "dot") {
      report::WriteDot(graph, out);
    } else {
      const auto version = format == "metacg2" ? report::MetaCgVersion::k2 : report::MetaCgVersion::k4;
      report::WriteMetaCg(graph, version, FLIP_VERSION, out);
    }
  });
  if (report::IsStandardOutput(options.output)) return;
  Summarise(graph, std::cout);
  std::cout << "Wrote " << Printable(options.output) << '\n';
}

}  // namespace flip::cli
