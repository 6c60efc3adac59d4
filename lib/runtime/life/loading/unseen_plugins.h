// Plug-ins whose _init does not reach FLIP. Nothing else tells of them in time, so their calls are missed.
#pragma once

namespace flip::runtime {

// Call once at start-up: what is loaded by then has been seen.
void NoteStartUpObjects();

// Warns of each one with sleds that is loaded now. It allocates, and takes a lock of the loader's.
void WarnOfUnseenPlugins();

}  // namespace flip::runtime
