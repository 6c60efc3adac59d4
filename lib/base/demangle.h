#pragma once

#include <string>
#include <string_view>

namespace flip {

// The C++ spelling of a linker name. A name that does not start with _Z comes back as it is (the demangler
// would turn a C function `f` into `float`), and so does one that cannot be demangled.
std::string Demangle(std::string_view symbol);

// The name before a compiler renamed, split or specialised the function: `f` for `f.constprop.0`.
std::string_view WithoutCloneSuffix(std::string_view symbol);

}  // namespace flip
