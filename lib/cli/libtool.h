#pragma once

namespace flip::cli {

// libtool links libraries with the compiler that `configure` found, whatever `make` is given. This tells
// whether such a script has started this process, and knows nothing of FLIP.
bool LibtoolLinksWithoutFlip();

}  // namespace flip::cli
