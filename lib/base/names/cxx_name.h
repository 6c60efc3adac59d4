#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace flip::cxx_names {

inline constexpr size_t kMaxSymbolBytes = size_t{256} << 10;
inline constexpr size_t kMaxNesting = 1024;
inline constexpr size_t kMaxNameBytes = 64'000;  // With a clone's suffix, it still fits a filter's pattern.

// The name of a symbol that starts with _Z and has no suffix. Empty if the symbol is malformed, or past one
// of the first two limits. A name past the third is written as `scope::name<...>(...) [cut HASH]`. It may
// take 2 MiB of stack, so inside the profiled program it needs OnLargeStack().
std::optional<std::string> Demangle(std::string_view symbol);

// The last identifier of the name, such as `refine`, at a fraction of the cost. Empty if there is none.
std::string_view LastIdentifier(std::string_view symbol);

}  // namespace flip::cxx_names
