// How Fortran compilers other than gfortran and Flang spell a procedure.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace flip {

// `grid::halo` for any compiler's spelling of a module procedure, such as `grid_mp_halo_`. It also takes a
// pattern with wildcards.
std::optional<std::string> ModuleProcedure(std::string_view spelling);

}  // namespace flip
