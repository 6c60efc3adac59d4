#pragma once

#include <iosfwd>
#include <set>
#include <string>

namespace flip::gcc {

// Copies the x86-64 assembly that GCC wrote under -dp, and gives its functions sleds and entries in a sled
// map. The program's own `asm` statements are left as they are, and so are the `exempt` functions.
void AddSleds(std::istream& in, std::ostream& out, const std::set<std::string>& exempt);

}  // namespace flip::gcc
