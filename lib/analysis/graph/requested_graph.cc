#include "analysis/graph/requested_graph.h"

#include <elf.h>

#include <algorithm>
#include <filesystem>

#include "analysis/graph/load_graph.h"
#include "analysis/graph/subgraph.h"
#include "base/elf/elf_image.h"
#include "base/error.h"
#include "base/lists.h"
#include "base/mapped_file.h"
#include "base/programs/program.h"
#include "base/text.h"
#include "format/records.h"

namespace flip::analysis {
namespace {

namespace fs = std::filesystem;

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
void AddModulesOf(const Profile& profile, std::vector<Module>& modules) {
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
  for (size_t index = 0; index < modules.size(); ++index) {
    const std::string& name = modules[index].name;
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
    throw Error("--library " + Quoted(library) +
                " is neither a file nor one of these: " + Join(Transformed(modules, &Module::name), ", "));
  }
  modules.push_back(ModuleAt(library));
  wanted.push_back(true);
}

bool IsProgram(const std::string& path) {
  const MappedFile file(path);
  return ElfImage::HasMagic(file.bytes()) || AsText(file.bytes()).starts_with("#!");
}

CallGraph MakeGraph(const GraphRequest& request, const std::string& input,
                    std::span<const GivenProfile> profiles, std::vector<std::string>& notes) {
  const bool from_profile = IsProfile(input);
  if (!from_profile && !IsProgram(input)) {
    if (request.all_libraries || !request.libraries.empty()) {
      throw Error(input +
                  " is no program, so no library can be added to its graph; give the program instead");
    }
    return ReadGraph(input);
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
        (index == 0 && !from_profile) || (request.all_libraries && modules[index].path.starts_with('/'));
  }
  for (const std::string& library : request.libraries) WantLibrary(library, modules, wanted);
  return GraphOfModules(modules, wanted, notes);
}

// Returns which functions ran.
std::vector<bool> AddProfiles(CallGraph& graph, std::span<const GivenProfile> profiles,
                              const std::string& input) {
  std::vector<bool> ran(graph.functions.size());
  for (const auto& [path, profile] : profiles) {
    const auto matches = MatchProfile(graph, profile, path, input);
    AddObservedCalls(graph, profile, matches);
    for (size_t id = 0; id < matches.size(); ++id) {
      if (matches[id] && profile.functions[id].ran) ran[*matches[id]] = true;
    }
  }
  return ran;
}

void Narrow(CallGraph& graph, const GraphRequest& request, const std::vector<bool>& ran) {
  if (request.only_ran) KeepFunctions(graph, ran);
  if (request.no_possible) DropCalls(graph, &GraphCall::possible);
  if (request.no_inlined) {
    DropCalls(graph, &GraphCall::inlined);
    const auto is_kept = [](const GraphFunction& function) {
      return function.module || function.inlined != true;
    };
    KeepFunctions(graph, Transformed(graph.functions, is_kept));
  }
  if (request.around.empty()) return;
  std::vector<GraphIndex> centres;
  for (const std::string& name : request.around) {
    std::ranges::copy(GraphFunctionsNamed(graph, name), std::back_inserter(centres));
  }
  KeepFunctions(graph, Neighbourhood(graph, centres, request.depth));
}

}  // namespace

bool IsProfile(const std::string& path) {
  return fs::is_directory(path) || path.ends_with(format::kProcessSuffix);
}

CallGraph RequestedGraph(const GraphRequest& request, const std::string& input,
                         std::span<const GivenProfile> profiles, std::vector<std::string>& notes) {
  if (request.only_ran && profiles.empty())
    throw Error("--only-ran needs a profile; give one with --profile");
  CallGraph graph = MakeGraph(request, input, profiles, notes);
  Narrow(graph, request, AddProfiles(graph, profiles, input));
  return graph;
}

CallGraph GraphOfProgram(const std::string& path) {
  std::vector<std::string> notes;
  return GraphOfModules(ModulesOfProgram(path, notes), {true}, notes);
}

}  // namespace flip::analysis
