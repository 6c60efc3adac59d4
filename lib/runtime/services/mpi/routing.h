// Leads a program's MPI calls through the wrappers, by rewriting the addresses that the loader has given each
// module.
//
// Preloading them would reach every child, whatever its MPI, and would count the calls that MPI makes of
// itself. This way also tells MPI's Fortran layer from the program, so that its calls of C get a hook but no
// second wrapper.
#pragma once

#include <span>

#include "runtime/modules/linked_object.h"
#include "runtime/services/mpi/wrappers/interface.h"

namespace flip::runtime {

// Use it only under the loader's lock.
class MpiRouter {
 public:
  // `library` is the one of `objects` that has MPI's C functions.
  MpiRouter(std::span<const LinkedObject> objects, const LinkedObject& library,
            std::span<const mpi::Function> functions, bool is_traced);

  // Call it whenever `library` is new. The loader leaves the wrappers' references to MPI null if MPI came
  // with a plug-in.
  void LinkWrappers(const LinkedObject& wrappers) const;

  void Route(const LinkedObject& object) const;

 private:
  [[nodiscard]] const LinkedObject* Definer(std::string_view name) const;
  [[nodiscard]] void* Detour(const LinkedObject& object, std::string_view name,
                             const LinkedObject& definer) const;

  std::span<const LinkedObject> objects_;
  const LinkedObject& library_;
  std::span<const mpi::Function> functions_;
  bool is_traced_;
};

// Open MPI's plug-ins, whose calls are MPI's own.
bool IsMpiComponent(std::string_view path);

}  // namespace flip::runtime
