#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace flip {

// The C++ or Fortran spelling of a linker name: `solve(Grid&)`, `grid::halo`, or `MAIN` for a Fortran
// program. Any other name comes back as it is (the C++ demangler would turn a C function `f` into `float`),
// and so does one that cannot be demangled. base/names/cxx_name.h has the limits.
std::string Demangle(std::string_view symbol);

// What Score-P calls a module procedure of gfortran's: `grid::halo`, or `grid.impl::halo` in a submodule.
std::optional<std::string> ScorepFortranName(std::string_view symbol);

// The name before a compiler renamed, split or specialised the function: `f` for `f.constprop.0`.
std::string_view WithoutCloneSuffix(std::string_view symbol);

// Where the digit of a constructor's C1 or C2, or of a destructor's D1 or D2, lies in a mangled name.
std::optional<size_t> StructorDigit(const std::string& symbol);

}  // namespace flip
