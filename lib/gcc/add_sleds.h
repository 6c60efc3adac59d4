#pragma once

#include <iosfwd>

namespace flip::gcc {

// Copies the x86-64 assembly that GCC wrote under -dp, and gives its functions sleds and entries in a sled
// map. The program's own `asm` statements are left as they are.
void AddSleds(std::istream& in, std::ostream& out);

}  // namespace flip::gcc
