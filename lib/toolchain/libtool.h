#pragma once

namespace flip::toolchain {

// libtool links libraries with the compiler that `configure` found, whatever `make` is given. This tells
// whether such a script has started this process, and knows nothing of FLIP.
bool LibtoolLinksWithoutFlip();

}  // namespace flip::toolchain
