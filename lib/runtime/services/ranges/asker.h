// Tells whose call of getenv() it is. NVTX, and often Kokkos, share a module with the program's own code,
// which must get the true value, and that module may be stripped.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/modules/module.h"

namespace flip::runtime {

class Asker {
 public:
  // The module has an image.
  Asker(const Module& module, uintptr_t return_address);

  [[nodiscard]] const Module& module() const { return module_; }

  // The address of a function or variable, exported or not; 0 if the module's file does not tell.
  [[nodiscard]] uintptr_t AddressOf(std::string_view symbol) const;
  // Anywhere among the module's constants.
  [[nodiscard]] bool ModuleHasText(std::string_view text) const;

  // Where the calling function's code cannot be read, the module's texts stand in for its own.
  [[nodiscard]] bool FunctionUsesText(std::string_view text) const;
  // Whether it uses a variable that was initialised with a function of the module.
  [[nodiscard]] bool FunctionUsesPointerToCode() const;

 private:
  const Module& module_;
  std::vector<uint64_t> operands_;  // The link-time addresses that the function may refer to.
};

}  // namespace flip::runtime
