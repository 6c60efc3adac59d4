#include "runtime/services/mpi/routing.h"

#include <algorithm>
#include <string>

#include "base/text.h"
#include "runtime/modules/registry.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

bool MayBeMpiFunction(const char* name) {
  const char* rest = name + (*name == 'P' ? 1 : 0);
  return (*rest | ' ') == 'm' && StartsWithIgnoringCase(rest, "mpi_");
}

bool IsOfMpiLibrary(const char* name) {
  return std::string_view(name).starts_with("PMPI_") || std::string_view(name).starts_with("ompi_");
}

bool IsFortranLayer(const LinkedObject& object) {
  return std::ranges::any_of(std::array{"pmpi_init_", "pmpi_init", "pmpi_init_f08_", "pmpir_init_f08_"},
                             [&](const char* name) { return object.Find(name) != nullptr; });
}

bool IsPlugin(const LinkedObject& object) {
  const Module* module = ModuleOf(object.loaded());
  return module != nullptr && module->is_plugin;
}

bool RemoveSuffix(std::string& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.resize(text.size() - suffix.size());
  return true;
}

struct Callee {
  const mpi::Function* function = nullptr;
  mpi::Binding binding = mpi::kC;
};

// Fortran has MPI_SEND, mpi_send, mpi_send_, mpi_send__, mpi_send_f08_, mpi_send_f08ts_ and
// mpi_send_f08ts_large_.
Callee Identify(std::string_view symbol, std::span<const mpi::Function> functions) {
  std::string name(symbol.substr(0, symbol.find_last_not_of('_') + 1));
  for (char& letter : name)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter | ' ') : letter;
  const bool is_large = RemoveSuffix(name, "_large");
  const bool is_2008 = RemoveSuffix(name, "_f08") || RemoveSuffix(name, "_f08ts");
  RemoveSuffix(name, "_cptr");  // The form of an allocation that gives a C pointer.
  if (is_large) name += "_c";
  const auto found = std::ranges::lower_bound(functions, name, {}, [](const mpi::Function& function) {
    return std::string_view(function.lower_case_name);
  });
  if (found == functions.end() || name != found->lower_case_name) return {};
  if (symbol == found->name) return {&*found, mpi::kC};
  return {&*found, is_2008 ? mpi::kFortran2008 : mpi::kFortran};
}

}  // namespace

bool IsMpiComponent(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("mca_") || name.starts_with("libmca_");
}

MpiRouter::MpiRouter(std::span<const LinkedObject> objects, const LinkedObject& library,
                     std::span<const mpi::Function> functions, bool is_traced)
    : objects_(objects), library_(library), functions_(functions), is_traced_(is_traced) {}

// The loader's choice. Null if that depends on who asks, as when a plug-in has stubs of MPI or a second MPI.
const LinkedObject* MpiRouter::Definer(std::string_view name) const {
  const LinkedObject* first = nullptr;
  for (const LinkedObject& object : objects_) {
    if (object.Find(name) == nullptr || object.Find("flip_mpi_wrappers") != nullptr) continue;
    const bool is_mpi = &object == &library_ || (first == nullptr && IsFortranLayer(object));
    if (!is_mpi && IsPlugin(object)) return nullptr;
    if (first == nullptr) first = &object;
  }
  return first;
}

void MpiRouter::LinkWrappers(const LinkedObject& wrappers) const {
  for (const LinkedObject::Import& import : wrappers.Imports(IsOfMpiLibrary)) {
    // An executable has its own copy of the objects that it uses.
    const LinkedObject* definer = Definer(import.name);
    wrappers.Rebind(import, (definer != nullptr ? *definer : library_).Find(import.name));
  }
  for (const mpi::Function& function : functions_) {
    for (mpi::Route& route : std::span(function.routes, mpi::kBindings)) route.target = nullptr;
  }
}

// What `object` should call instead of `definer`'s function; null for no change.
void* MpiRouter::Detour(const LinkedObject& object, std::string_view name,
                        const LinkedObject& definer) const {
  const bool is_profiling_name = name.starts_with('P');
  const auto [function, binding] = Identify(name.substr(is_profiling_name ? 1 : 0), functions_);
  if (function == nullptr) return nullptr;
  // A program may well have an mpi_init() of its own.
  if (!IsFortranLayer(definer) && definer.Find(function->name) == nullptr) return nullptr;
  // Another tool may stand in front of MPI. Its wrapper then calls the PMPI function, and meets the hook
  // there.
  const bool needs_hook = is_traced_ || !function->hook_only_traces;
  void* hook = needs_hook && binding == mpi::kC && &definer == &library_ ? function->hook : nullptr;
  if (IsFortranLayer(object)) return hook;
  if (is_profiling_name) return object.Find(function->name) != nullptr ? hook : nullptr;

  mpi::Route& route = function->routes[binding];
  void* target = hook != nullptr ? hook : definer.Find(name);
  // Two spellings share a wrapper only if they are one function.
  if (route.target != nullptr && route.target != target) return nullptr;
  route.target = target;
  return route.wrapper;
}

void MpiRouter::Route(const LinkedObject& object) const {
  if (&object == &library_) return;
  for (const LinkedObject::Import& import : object.Imports(MayBeMpiFunction)) {
    const LinkedObject* definer = Definer(import.name);
    if (definer == nullptr || (!import.is_lazy && *import.slot != definer->Find(import.name))) continue;
    void* detour = Detour(object, import.name, *definer);
    if (detour != nullptr && !object.Rebind(import, detour)) {
      WarnLater(
          {"some calls of ", import.name, " are not measured, because their address cannot be changed"});
    }
  }
}

}  // namespace flip::runtime
